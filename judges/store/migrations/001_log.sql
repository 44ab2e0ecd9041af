-- Everything is appended; nothing is updated or deleted. `seq` orders the rows of all tables, and
-- the last row for a thing is its present state. The views derive everything else.

CREATE SCHEMA _log;

CREATE TABLE _log.formats (format INTEGER);

-- How much of each journal is already here, so that folding twice adds nothing twice.
CREATE TABLE _log.folds (journal VARCHAR, bytes BIGINT, last_seq BIGINT);

-- Submissions, files and messages, each once, by digest.
CREATE TABLE _log.texts (seq BIGINT, key VARCHAR, text VARCHAR);

-- The bundled rubrics and prompts that the study began with.
CREATE TABLE _log.bundled (seq BIGINT, path VARCHAR, text VARCHAR);

CREATE TABLE _log.problems (
    seq BIGINT, problem_id VARCHAR, title VARCHAR, statement VARCHAR, reference VARCHAR, data JSON, tags JSON,
    statement_key VARCHAR, reference_key VARCHAR
);

CREATE TABLE _log.submissions (
    seq BIGINT, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, text_key VARCHAR, main_file VARCHAR,
    files STRUCT(path VARCHAR, bytes BIGINT, text_key VARCHAR)[], tags JSON, submission_key VARCHAR,
    -- Set for a probe, which is graded like a submission and counted in nothing else.
    probe STRUCT(kind VARCHAR, solver VARCHAR, submission_key VARCHAR)
);

CREATE TABLE _log.rubrics (
    seq BIGINT, rubric VARCHAR, definition JSON, rubric_key VARCHAR, scale_key VARCHAR, uses_reference BOOLEAN,
    has_check BOOLEAN, grades STRUCT(grade VARCHAR, outcome VARCHAR, passed BOOLEAN)[]
);

CREATE TABLE _log.judges (
    seq BIGINT, judge VARCHAR, model VARCHAR, definition JSON, judge_key VARCHAR, by_default BOOLEAN
);

-- What a judge is offered under a rubric.
CREATE TABLE _log.seats (seq BIGINT, rubric VARCHAR, judge VARCHAR, tools VARCHAR);

CREATE TABLE _log.slots (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER
);

CREATE TABLE _log.retirements (seq BIGINT, kind VARCHAR, name VARCHAR, retired BOOLEAN);

CREATE TABLE _log.requests (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER, content_key VARCHAR, round INTEGER, turn INTEGER,
    message_keys VARCHAR[], options_key VARCHAR,
    outcome VARCHAR, error VARCHAR, message JSON, finish_reason VARCHAR, response JSON,
    input_tokens BIGINT, output_tokens BIGINT, cached_tokens BIGINT, cache_write_tokens BIGINT,
    cost_usd DOUBLE, seconds DOUBLE, recorded_at TIMESTAMP
);

CREATE TABLE _log.tool_results (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER, content_key VARCHAR, round INTEGER, turn INTEGER, position INTEGER,
    tool VARCHAR, arguments VARCHAR, output VARCHAR, ran_code BOOLEAN, span JSON, recorded_at TIMESTAMP
);

CREATE TABLE _log.reviews (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER, content_key VARCHAR, round INTEGER,
    kind VARCHAR, status VARCHAR, reason VARCHAR, grade VARCHAR, overclaim VARCHAR, summary VARCHAR,
    reply JSON, raw_text VARCHAR, evidence JSON, recorded_at TIMESTAMP
);

-- Grades from elsewhere. `rubric` is NULL for an expert's, which serves every rubric with its scale.
-- A NULL key means that the study had no such text at the time.
CREATE TABLE _log.imports (
    seq BIGINT, rubric VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, judge VARCHAR,
    repeat INTEGER, grade VARCHAR, overclaim VARCHAR, note VARCHAR, details JSON,
    scale_key VARCHAR, statement_key VARCHAR, submission_key VARCHAR, recorded_at TIMESTAMP
);

-- One row for each `judges audit`, so that a crash cannot leave half a sample. `frame` lists the
-- submissions that a random audit could draw for the first time; with their solver they form a stratum.
CREATE TABLE _log.audits (
    seq BIGINT, seed BIGINT,
    frame STRUCT(problem_id VARCHAR, solver VARCHAR, attempt INTEGER)[],
    items STRUCT(
        item VARCHAR, problem_id VARCHAR, solver VARCHAR, attempt INTEGER, is_drawn BOOLEAN,
        statement_key VARCHAR, submission_key VARCHAR
    )[]
);
