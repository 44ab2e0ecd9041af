-- Adds what format 1 left out of a review's dependencies. Its keys stay as they were: a NULL part adds nothing to one.

-- A check's verdict also depends on its code and limits, and a user's check on the problem's tags.
ALTER TABLE _log.problems ADD COLUMN tags_key VARCHAR;
ALTER TABLE _log.rubrics ADD COLUMN check_key VARCHAR;
ALTER TABLE _log.rubrics ADD COLUMN reads_tags BOOLEAN;

-- The tools' descriptions and the keys of a review, as the judges were given them.
ALTER TABLE _log.rubrics ADD COLUMN reply_format JSON;

-- Whether a judge has `run_python`. NULL where the rubric or the judge's output mode leaves no choice.
ALTER TABLE _log.seats ADD COLUMN runs_code BOOLEAN;

DROP VIEW IF EXISTS _now.seats;

-- A repeat that is no longer asked for. The last row for a slot says whether it is.
ALTER TABLE _log.slots ADD COLUMN withdrawn BOOLEAN;

-- Format 1 used these two files without keeping them. A new study has no rows yet, and gets none.
INSERT INTO _log.bundled
SELECT 0, path, text FROM (VALUES
('prompts/tools.yaml', $file$# The tools as judges are told of them. The parameters of submit_review come from the rubric.

run_python:
  description: >-
    Run a Python script and get what it prints. Each call starts afresh, in a folder that holds a copy of the
    submission's files. Use sympy, mpmath, numpy, scipy or networkx as you need. There is no network; the limits
    are {limits.seconds:g} seconds and {limits.memory_mb} MB.
  parameters:
    type: object
    properties:
      code: {type: string, description: The whole script.}
    required: [code]

read_file:
  description: Read a page of one of the submission's files, or list a folder ("." for all files).
  parameters:
    type: object
    properties:
      path: {type: string, description: Relative to the submission's folder.}
      offset: {type: integer, description: The character to start from. Default 0.}
    required: [path]

search_files:
  description: Find a phrase in the submission's files, ignoring case. Gives each match with its file and offset.
  parameters:
    type: object
    properties:
      query: {type: string, description: "Plain text, not a pattern."}
    required: [query]

submit_review:
  description: Hand in your finished review. This ends your work.
$file$),
('prompts/review.yaml', $file$# The keys of a judge's review, in the order that it writes them. A rubric chooses among them with `sections`; its own
# `fields`, then `summary` and `grade`, follow. `overclaim` comes with the section `overclaims`.
#
# A type is `text`, `optional text`, a list of choices, `{each: TYPE}` for a list, or a mapping of keys to types.

obligations:
  each:
    statement: text
    status: [met, partly_met, unmet]

checks:
  each:
    aspect: [assumptions, quantifiers, decisive_steps, computations]
    status: [sound, flawed, not_checked, not_applicable]
    note: text

contributions:
  each: text

remaining_gaps:
  each:
    description: text
    severity: [decisive, minor]
    quote: optional text

overclaims:
  each:
    kind: [conditional_as_unconditional, finite_as_general, special_case_as_general, unproved_step, unsupported_citation, other]
    quote: text
    explanation: text

overclaim: [detected, not_detected, unknown]
$file$)
) AS files (path, text)
WHERE EXISTS (FROM _log.rubrics);

UPDATE _log.rubrics SET
    reads_tags = (definition ->> '$.check.source') IS NOT NULL,
    reply_format = json_object(
        'tools', (SELECT text FROM _log.bundled WHERE path = 'prompts/tools.yaml'),
        'review', (SELECT text FROM _log.bundled WHERE path = 'prompts/review.yaml')
    );

UPDATE _log.seats SET runs_code = contains(tools, 'run_python')
WHERE seq IN (
    SELECT seats.seq FROM _log.seats
    ASOF JOIN _log.rubrics ON seats.rubric = rubrics.rubric AND seats.seq >= rubrics.seq
    ASOF JOIN _log.judges ON seats.judge = judges.judge AND seats.seq >= judges.seq
    WHERE contains(rubrics.definition ->> 'tools', 'run_python') AND (judges.definition ->> 'output') = 'tools'
);

-- It holds the tools that each judge is offered.
ALTER TABLE _log.seats RENAME TO offers;
