-- A row for each request as it leaves. One that has no row in `requests` is in flight, or was when the process died.
CREATE TABLE _log.sent (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER, content_key VARCHAR, round INTEGER, turn INTEGER,
    message_keys VARCHAR[], options_key VARCHAR, recorded_at TIMESTAMP, request_id VARCHAR, worst_case_usd DOUBLE
);

-- `worst_case_usd` is what a budget reserved for the request. It counts in place of an unknown cost.
ALTER TABLE _log.requests ADD COLUMN request_id VARCHAR;
ALTER TABLE _log.requests ADD COLUMN worst_case_usd DOUBLE;

-- The last row is the cap on all that the study may spend. NULL is no cap.
CREATE TABLE _log.study_budgets (seq BIGINT, usd DOUBLE);
