-- `strata` divides the submissions for a stratified draw, more finely than any draw before it. It is NULL for a uniform one.
ALTER TABLE _log.audits ADD COLUMN strata STRUCT(problem_id VARCHAR, solver VARCHAR, attempt INTEGER, stratum INTEGER)[];
-- A row with `withdraws` is no draw. It takes back the draws so far from that number on; the first draw is number 1.
ALTER TABLE _log.audits ADD COLUMN withdraws INTEGER;

-- A chair's report on one submission. `judge` is `chair:` and its name. It counts while the panel's reviews are those of
-- `reviews_key`. It is kept apart from `reviews`, so that no figure about the panel can include it.
CREATE TABLE _log.chair_reports (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER, content_key VARCHAR, round INTEGER, reviews_key VARCHAR,
    status VARCHAR, grade VARCHAR, reason VARCHAR, reply JSON, raw_text VARCHAR, evidence JSON, settings JSON,
    recorded_at TIMESTAMP
);
