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

CREATE OR REPLACE VIEW _now.audit_strata AS
SELECT draw, unnest(strata, recursive := true) FROM _now.audits WHERE NOT is_withdrawn;

-- Each submission that a random audit could have drawn, with its stratum and its chance.
CREATE OR REPLACE VIEW _now.audit_frame AS
SELECT
    * EXCLUDE (strata), avg((draw IS NOT NULL)::INTEGER) OVER (PARTITION BY solver, cohort, strata) AS probability,
    CASE WHEN strata IS NOT NULL THEN dense_rank() OVER (ORDER BY solver, cohort, strata) END AS stratum
FROM (SELECT draw AS cohort, unnest(frame, recursive := true) FROM _now.audits WHERE NOT is_withdrawn)
LEFT JOIN (
    SELECT problem_id, solver, attempt, min(draw) AS draw FROM _now.audit_issues
    WHERE is_drawn AND NOT is_withdrawn GROUP BY ALL
) USING (problem_id, solver, attempt)
LEFT JOIN (
    SELECT problem_id, solver, attempt, list([draw, stratum] ORDER BY draw) AS strata FROM _now.audit_strata GROUP BY ALL
) USING (problem_id, solver, attempt);

-- `probability` is NULL for an item that was only picked as disputed. `stratum` is NULL in a uniform audit too.
CREATE OR REPLACE VIEW main.audit_items AS
SELECT
    item, problem_id, solver, attempt, CASE WHEN draw IS NOT NULL THEN probability END AS probability,
    CASE WHEN draw IS NOT NULL THEN stratum END AS stratum
FROM (
    SELECT arg_max(item, seq) AS item, problem_id, solver, attempt FROM _now.audit_issues
    WHERE NOT is_withdrawn GROUP BY ALL
)
SEMI JOIN _now.active_submissions USING (problem_id, solver, attempt)
LEFT JOIN _now.audit_frame USING (problem_id, solver, attempt);
