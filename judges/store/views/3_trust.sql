-- Probes and audits.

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
SELECT item, problem_id, solver, attempt, CASE WHEN is_drawn THEN probability END AS probability
FROM (SELECT arg_max(item, seq) AS item, problem_id, solver, attempt FROM _now.audit_issues GROUP BY ALL)
SEMI JOIN _now.active_submissions USING (problem_id, solver, attempt)
LEFT JOIN _now.audit_frame USING (problem_id, solver, attempt);
