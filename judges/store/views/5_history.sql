-- Everything that ever happened, current or not.

-- Every review that was ever settled, with the texts and the rubric that it was made from.
CREATE OR REPLACE VIEW main.review_history AS
SELECT
    review.* EXCLUDE (seq, content_key),
    review.seq IN (SELECT review_seq FROM _now.plan WHERE review_seq IS NOT NULL) AS is_current,
    problem.statement, texts.text, versions.definition AS rubric_definition, judge.definition AS judge_settings
FROM _log.reviews AS review
LEFT JOIN (SELECT DISTINCT statement_key, statement FROM _log.problems) AS problem
    ON statement_key = split_part(content_key, '.', 1)
LEFT JOIN (SELECT DISTINCT submission_key, text_key FROM _log.submissions)
    ON submission_key = split_part(content_key, '.', 3)
LEFT JOIN _log.texts ON key = text_key
ASOF LEFT JOIN _log.rubrics AS versions ON versions.rubric = review.rubric AND review.seq >= versions.seq
ASOF LEFT JOIN _log.judges AS judge ON judge.judge = review.judge AND review.seq >= judge.seq;

-- Every recorded request, with the conversation so far and the raw reply.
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

CREATE OR REPLACE VIEW main.import_history AS
SELECT * EXCLUDE (seq, scale_key, statement_key, submission_key) FROM _log.imports;
