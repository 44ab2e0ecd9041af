-- `files` are those of a solver's that the call changed, each in `binaries`. A NULL key is for one that it removed.
ALTER TABLE _log.tool_results ADD COLUMN seconds DOUBLE;
ALTER TABLE _log.tool_results ADD COLUMN files STRUCT(path VARCHAR, key VARCHAR)[];

-- Each attempt of a solver that has ended. Its requests and tool calls are filed under the same first eight columns.
CREATE TABLE _log.attempts (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER, content_key VARCHAR, round INTEGER,
    status VARCHAR, ending VARCHAR, reason VARCHAR, text VARCHAR, thinking VARCHAR,
    files STRUCT(path VARCHAR, key VARCHAR)[], left_out VARCHAR,
    turns INTEGER, input_tokens BIGINT, output_tokens BIGINT,
    cost_usd DOUBLE, seconds DOUBLE, agent VARCHAR, settings JSON, recorded_at TIMESTAMP
);
