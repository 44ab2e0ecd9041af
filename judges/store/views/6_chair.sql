-- The chair.

-- For each submission, the reviews that a chair would read: the first repeat's complete ones by models.
CREATE OR REPLACE VIEW _now.reviews_to_chair AS
SELECT
    rubric, problem_id, solver, attempt,
    md5(string_agg(concat_ws('.', judge, content_key, rounds), ',' ORDER BY judge) FILTER (status = 'complete' AND is_paid))
        AS reviews_key
FROM _now.counted WHERE repeat = 1 AND probe IS NULL GROUP BY ALL;

-- Each chair's latest report on today's reviews. `is_latest` picks one where there are several chairs.
CREATE OR REPLACE VIEW _now.chair_reports AS
SELECT
    *, seq = arg_max(seq, (status = 'complete', seq)) OVER (PARTITION BY rubric, problem_id, solver, attempt) AS is_latest
FROM (
    FROM _log.chair_reports SEMI JOIN _now.reviews_to_chair USING (rubric, problem_id, solver, attempt, reviews_key)
    QUALIFY row_number() OVER (PARTITION BY rubric, problem_id, solver, attempt, judge ORDER BY seq DESC) = 1
);

CREATE OR REPLACE VIEW main.chair_reports AS
SELECT
    rubric, problem_id, solver, attempt, substr(judge, len('chair:') + 1) AS chair, status, reason, grade, passed,
    reply ->> 'summary' AS summary, reply -> 'established' AS established, evidence -> 'findings' AS findings,
    evidence -> 'reviewers' AS reviewers, (evidence ->> 'code_runs')::INTEGER AS code_runs, evidence ->> 'notes' AS notes,
    input_tokens, output_tokens, cost_usd, reply, raw_text, settings, is_latest
FROM _now.chair_reports
LEFT JOIN _now.spend USING (rubric, problem_id, solver, attempt, judge, repeat, content_key)
LEFT JOIN _now.grades USING (rubric, grade);
