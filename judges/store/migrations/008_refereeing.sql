-- `strata` divides the submissions for a stratified draw, more finely than any draw before it. It is NULL for a uniform one.
ALTER TABLE _log.audits ADD COLUMN strata STRUCT(problem_id VARCHAR, solver VARCHAR, attempt INTEGER, stratum INTEGER)[];
-- A row with `withdraws` is no draw. It takes back the draws so far from that number on; the first draw is number 1.
ALTER TABLE _log.audits ADD COLUMN withdraws INTEGER;
