-- The present state of the log. Schema `_now` is ours; the views in `main` are what users query.

CREATE SCHEMA IF NOT EXISTS _now;

CREATE OR REPLACE VIEW _now.retired AS
SELECT kind, name FROM _log.retirements GROUP BY ALL HAVING arg_max(retired, seq);

CREATE OR REPLACE VIEW _now.bundled AS
FROM _log.bundled WHERE seq IN (SELECT max(seq) FROM _log.bundled GROUP BY path);

CREATE OR REPLACE VIEW _now.problems AS
FROM _log.problems WHERE seq IN (SELECT max(seq) FROM _log.problems GROUP BY problem_id);

CREATE OR REPLACE VIEW _now.submissions AS
FROM _log.submissions
WHERE seq IN (SELECT max(seq) FROM _log.submissions GROUP BY problem_id, solver, attempt);

CREATE OR REPLACE VIEW _now.rubrics AS
FROM _log.rubrics WHERE seq IN (SELECT max(seq) FROM _log.rubrics GROUP BY rubric);

CREATE OR REPLACE VIEW _now.judges AS
FROM _log.judges WHERE seq IN (SELECT max(seq) FROM _log.judges GROUP BY judge);

CREATE OR REPLACE VIEW _now.seats AS
FROM _log.seats WHERE seq IN (SELECT max(seq) FROM _log.seats GROUP BY rubric, judge);

CREATE OR REPLACE VIEW _now.grades AS
SELECT rubric, unnest(grades, recursive := true), generate_subscripts(grades, 1) - 1 AS rank FROM _now.rubrics;

-- Every slot with its content key. This is the one place where that key is put together.
CREATE OR REPLACE VIEW _now.slots AS
SELECT
    rubric, problem_id, solver, attempt, judge, repeat, probe,
    concat_ws(
        '.', statement_key, if(uses_reference, reference_key, ''), submission_key, rubric_key, judge_key, tools
    ) AS content_key
FROM (SELECT DISTINCT * EXCLUDE (seq) FROM _log.slots)
JOIN _now.problems USING (problem_id)
JOIN _now.submissions USING (problem_id, solver, attempt)
JOIN _now.rubrics USING (rubric)
JOIN _now.judges USING (judge)
JOIN _now.seats USING (rubric, judge);

-- The slots that count, each with its current review if it has one.
CREATE OR REPLACE VIEW _now.plan AS
SELECT slots.*, review_seq, coalesce(status, 'pending') AS status, coalesce(rounds, 0) AS rounds
FROM _now.slots
LEFT JOIN (
    SELECT
        rubric, problem_id, solver, attempt, judge, repeat, content_key,
        max(seq) AS review_seq, arg_max(status, seq) AS status, max(round) AS rounds
    FROM _log.reviews GROUP BY ALL
) USING (rubric, problem_id, solver, attempt, judge, repeat, content_key)
WHERE problem_id NOT IN (SELECT name FROM _now.retired WHERE kind = 'problem')
    AND coalesce(probe.solver, solver) NOT IN (SELECT name FROM _now.retired WHERE kind = 'solver')
    AND judge NOT IN (SELECT name FROM _now.retired WHERE kind = 'judge');

CREATE OR REPLACE VIEW _now.spend AS
SELECT
    rubric, problem_id, solver, attempt, judge, repeat, content_key,
    sum(input_tokens)::BIGINT AS input_tokens,
    sum(output_tokens)::BIGINT AS output_tokens,
    if(bool_or(outcome = 'answered' AND cost_usd IS NULL), NULL, sum(cost_usd)) AS cost_usd,
    arg_max_null(error, seq) AS last_error
FROM _log.requests GROUP BY ALL;

CREATE OR REPLACE VIEW main.problems AS
SELECT problem_id, title, statement, reference, tags
FROM _now.problems
WHERE problem_id NOT IN (SELECT name FROM _now.retired WHERE kind = 'problem');

CREATE OR REPLACE VIEW _now.active_submissions AS
FROM _now.submissions
WHERE probe IS NULL AND problem_id IN (SELECT problem_id FROM main.problems)
    AND solver NOT IN (SELECT name FROM _now.retired WHERE kind = 'solver');

CREATE OR REPLACE VIEW main.submissions AS
SELECT problem_id, solver, attempt, text, list_transform(files, lambda file: file.path) AS files, tags
FROM _now.active_submissions LEFT JOIN _log.texts ON key = text_key;

CREATE OR REPLACE VIEW main.judges AS
SELECT judge, model, definition AS settings
FROM _now.judges
WHERE judge NOT IN (SELECT name FROM _now.retired WHERE kind = 'judge') AND judge NOT LIKE 'probe:%'
    AND judge <> 'check';

CREATE OR REPLACE VIEW main.rubrics AS
SELECT rubric, rubric_key AS version, definition FROM _now.rubrics WHERE rubric NOT LIKE 'probe:%';

-- Each imported slot, with its latest grade among those given for today's texts and scale.
CREATE OR REPLACE VIEW _now.imports AS
SELECT
    rubrics.rubric, given.problem_id, given.solver, given.attempt, given.judge, given.repeat,
    if(given.rubric IS NULL, 'expert', 'model') AS kind,
    max(given.seq) FILTER (
        given.scale_key = rubrics.scale_key
        AND coalesce(given.statement_key = problems.statement_key, true)
        AND coalesce(given.submission_key = submissions.submission_key, true)
    ) AS import_seq
FROM _log.imports AS given
JOIN (SELECT rubric, scale_key, unnest([rubric, scale_key]) AS name FROM _now.rubrics) AS rubrics
    ON rubrics.name = coalesce(given.rubric, given.scale_key)
JOIN _now.problems USING (problem_id)
JOIN _now.active_submissions AS submissions USING (problem_id, solver, attempt)
WHERE judge NOT IN (SELECT name FROM _now.retired WHERE kind = 'judge')
GROUP BY ALL;

-- Under a rubric with a check, the check's slot stands for a submission unless it leaves it to the judges.
CREATE OR REPLACE VIEW _now.counted AS
SELECT plan.*
FROM _now.plan
JOIN _now.rubrics USING (rubric)
LEFT JOIN (
    SELECT rubric, problem_id, solver, attempt, status = 'undecided' AS goes_on FROM _now.plan WHERE judge = 'check'
) USING (rubric, problem_id, solver, attempt)
WHERE if(has_check, (judge = 'check') <> coalesce(goes_on, true), judge <> 'check');

CREATE OR REPLACE VIEW main.checks AS
SELECT
    plan.rubric, plan.problem_id, plan.solver, plan.attempt, coalesce(reply ->> 'result', 'pending') AS result, reason,
    reply ->> 'answer' AS answer, (reply ->> 'digits_matched')::INTEGER AS digits_matched,
    reply -> 'metrics' AS metrics, (reply ->> 'margin')::DOUBLE AS margin
FROM _now.plan LEFT JOIN _log.reviews ON seq = review_seq
WHERE plan.judge = 'check' AND plan.rubric IN (SELECT rubric FROM _now.rubrics WHERE has_check);

CREATE OR REPLACE VIEW _now.graded AS
SELECT
    plan.probe,
    plan.rubric, plan.problem_id, plan.solver, plan.attempt, plan.judge, plan.repeat,
    coalesce(review.kind, if(plan.judge = 'check', 'check', 'model')) AS kind,
    plan.status,
    if(plan.status = 'pending', spend.last_error, review.reason) AS reason,
    review.grade, grades.passed, grades.outcome,
    if(grades.outcome = 'partial', review.grade, NULL) AS partial_level,
    review.overclaim, review.summary,
    if(review.kind = 'check', coalesce(spend.input_tokens, 0), spend.input_tokens) AS input_tokens,
    if(review.kind = 'check', coalesce(spend.output_tokens, 0), spend.output_tokens) AS output_tokens,
    if(review.kind = 'check', coalesce(spend.cost_usd, 0), spend.cost_usd) AS cost_usd,
    review.reply, review.raw_text,
    (evidence ->> 'code_runs')::INTEGER AS code_runs,
    (evidence ->> 'sound_without_running')::BOOLEAN AS sound_without_running,
    (evidence ->> 'share_seen')::DOUBLE AS share_seen,
    evidence ->> 'notes' AS notes,
    evidence
FROM _now.counted AS plan
LEFT JOIN _now.spend USING (rubric, problem_id, solver, attempt, judge, repeat, content_key)
LEFT JOIN _log.reviews AS review ON review.seq = plan.review_seq
LEFT JOIN _now.grades ON grades.rubric = plan.rubric AND grades.grade = review.grade;

CREATE OR REPLACE VIEW main.reviews AS
SELECT * EXCLUDE (probe) FROM _now.graded WHERE probe IS NULL
UNION ALL BY NAME
SELECT
    slot.* EXCLUDE (import_seq),
    CASE WHEN import_seq IS NULL THEN 'pending' WHEN given.grade IS NULL THEN 'incomplete' ELSE 'complete' END AS status,
    CASE
        WHEN import_seq IS NULL THEN 'the text or the scale has changed since the grade was imported'
        WHEN given.grade IS NULL THEN 'imported without a grade'
    END AS reason,
    grades.grade, grades.passed, grades.outcome,
    if(grades.outcome = 'partial', grades.grade, NULL) AS partial_level,
    given.overclaim, given.note AS summary, given.details AS reply
FROM _now.imports AS slot
LEFT JOIN _log.imports AS given ON given.seq = import_seq
LEFT JOIN _now.grades ON grades.rubric = slot.rubric AND lower(grades.grade) = lower(given.grade);

CREATE OR REPLACE VIEW main.import_history AS
SELECT * EXCLUDE (seq, scale_key, statement_key, submission_key) FROM _log.imports;

-- The probes that were made from today's submissions, under the solver of the original.
CREATE OR REPLACE VIEW main.probes AS
SELECT
    rubric, made.problem_id, made.probe.solver AS solver, made.attempt, judge, made.probe.kind AS probe,
    status, reason, grade, passed, summary, cost_usd, reply, text
FROM _now.graded
JOIN _now.submissions AS made USING (problem_id, solver, attempt)
JOIN _now.active_submissions AS original
    ON (original.problem_id, original.solver, original.attempt, original.submission_key)
    = (made.problem_id, made.probe.solver, made.attempt, made.probe.submission_key)
LEFT JOIN _log.texts ON key = made.text_key;

CREATE OR REPLACE VIEW _now.audit_issues AS
SELECT seq, unnest(items, recursive := true) FROM _log.audits;

-- Each submission that a random audit could have drawn, with its stratum and its chance.
CREATE OR REPLACE VIEW _now.audit_frame AS
SELECT *, avg(is_drawn::INTEGER) OVER (PARTITION BY solver, cohort) AS probability
FROM (
    SELECT problem_id, solver, attempt, cohort, coalesce(is_drawn, false) AS is_drawn
    FROM (SELECT seq AS cohort, unnest(frame, recursive := true) FROM _log.audits)
    LEFT JOIN (SELECT DISTINCT problem_id, solver, attempt, is_drawn FROM _now.audit_issues WHERE is_drawn)
        USING (problem_id, solver, attempt)
);

-- `probability` is NULL for an item that was only picked as disputed.
CREATE OR REPLACE VIEW main.audit_items AS
SELECT item, problem_id, solver, attempt, if(is_drawn, probability, NULL) AS probability
FROM (SELECT arg_max(item, seq) AS item, problem_id, solver, attempt FROM _now.audit_issues GROUP BY ALL)
SEMI JOIN _now.active_submissions USING (problem_id, solver, attempt)
LEFT JOIN _now.audit_frame USING (problem_id, solver, attempt);

CREATE OR REPLACE VIEW main.obligations AS
SELECT
    rubric, problem_id, solver, attempt, judge, repeat,
    unnest(from_json(reply -> 'obligations', '[{"statement": "VARCHAR", "status": "VARCHAR"}]'), recursive := true)
FROM _now.graded WHERE probe IS NULL;

CREATE OR REPLACE VIEW main.gaps AS
SELECT
    rubric, problem_id, solver, attempt, judge, repeat,
    unnest(from_json(reply -> 'remaining_gaps', '[{
        "description": "VARCHAR", "severity": "VARCHAR", "quote": "VARCHAR"
    }]'), recursive := true),
    unnest(from_json(evidence -> 'remaining_gaps', '[{
        "quote_found": "BOOLEAN", "file": "VARCHAR", "line": "INTEGER", "start": "INTEGER", "stop": "INTEGER"
    }]'), recursive := true)
FROM _now.graded WHERE probe IS NULL;

CREATE OR REPLACE VIEW main.overclaims AS
SELECT
    rubric, problem_id, solver, attempt, judge, repeat,
    unnest(from_json(reply -> 'overclaims', '[{
        "kind": "VARCHAR", "explanation": "VARCHAR", "quote": "VARCHAR"
    }]'), recursive := true),
    unnest(from_json(evidence -> 'overclaims', '[{
        "quote_found": "BOOLEAN", "file": "VARCHAR", "line": "INTEGER", "start": "INTEGER", "stop": "INTEGER"
    }]'), recursive := true)
FROM _now.graded WHERE probe IS NULL;

-- The panel's vote on each submission. A majority is of the seats, not of the votes that were cast.
CREATE OR REPLACE VIEW main.votes AS
SELECT
    rubric, problem_id, solver, attempt, repeat,
    count(*) AS judges,
    count(*) FILTER (reviews.passed) AS passes,
    count(*) FILTER (NOT reviews.passed) AS fails,
    CASE
        WHEN passes = judges THEN 'unanimous pass'
        WHEN fails = judges THEN 'unanimous fail'
        WHEN 2 * passes > judges THEN 'majority pass'
        WHEN 2 * fails > judges THEN 'majority fail'
        WHEN passes + fails = judges THEN 'tie'
        ELSE 'undecided'
    END AS vote
FROM main.reviews WHERE kind <> 'expert'
GROUP BY rubric, problem_id, solver, attempt, repeat;

-- Every review that was ever settled, with the texts and the rubric that it was made from.
CREATE OR REPLACE VIEW main.review_history AS
SELECT
    review.* EXCLUDE (seq, content_key),
    review.seq IN (SELECT review_seq FROM _now.plan WHERE review_seq IS NOT NULL) AS is_current,
    problem.statement, texts.text, versions.definition AS rubric_definition, judge.settings AS judge_settings
FROM _log.reviews AS review
LEFT JOIN (SELECT DISTINCT statement_key, statement FROM _log.problems) AS problem
    ON statement_key = split_part(content_key, '.', 1)
LEFT JOIN (SELECT DISTINCT submission_key, text_key FROM _log.submissions)
    ON submission_key = split_part(content_key, '.', 3)
LEFT JOIN _log.texts ON key = text_key
LEFT JOIN (SELECT rubric, rubric_key, arg_max(definition, seq) AS definition FROM _log.rubrics GROUP BY ALL) AS versions
    ON versions.rubric = review.rubric AND rubric_key = split_part(content_key, '.', 4)
LEFT JOIN (SELECT judge, judge_key, arg_max(definition, seq) AS settings FROM _log.judges GROUP BY ALL) AS judge
    ON judge.judge = review.judge AND judge_key = split_part(content_key, '.', 5);

-- Every request that was ever sent, with the conversation so far and the raw reply.
CREATE OR REPLACE VIEW main.requests AS
SELECT
    request.* EXCLUDE (seq, content_key, message_keys, options_key) RENAME (message AS reply),
    conversation.messages,
    texts.text::JSON AS options
FROM _log.requests AS request
LEFT JOIN _log.texts ON key = options_key
LEFT JOIN (
    SELECT sent.seq, to_json(list(text::JSON ORDER BY place)) AS messages
    FROM (SELECT seq, unnest(message_keys) AS key, generate_subscripts(message_keys, 1) AS place FROM _log.requests) AS sent
    JOIN _log.texts USING (key)
    GROUP BY sent.seq
) AS conversation ON conversation.seq = request.seq;

CREATE OR REPLACE VIEW main.tool_calls AS
SELECT * EXCLUDE (seq, content_key, span) FROM _log.tool_results;
