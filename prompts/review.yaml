# The keys of a judge's review, in the order that it writes them. A rubric chooses among them with `sections`; its own
# `fields`, then `summary` and `grade`, follow. `overclaim` comes with the section `overclaims`.
#
# A type is `text`, `optional text`, a list of choices, `{each: TYPE}` for a list, or a mapping of keys to types.
# A judge is asked for every key, but a reply without an optional one is accepted, and that key is then not recorded.

obligations:
  each:
    statement: text
    status: [met, partly_met, unmet]

checks:
  each:
    aspect: [assumptions, quantifiers, decisive_steps, computations]
    status: [sound, incomplete, flawed, partly_checked, not_checked, not_applicable]
    note: text

cited_results:
  optional: true
  each:
    result: text
    note: text
    checked: [read, derived, recalled, doubtful]
    quote: optional text

contributions:
  each: text

remaining_gaps:
  each:
    description: text
    supplied: optional text
    severity: [decisive, minor]
    quote: optional text

overclaims:
  each:
    kind: [conditional_as_unconditional, finite_as_general, special_case_as_general, unproved_step, false_step, unsupported_citation, other]
    quote: text
    explanation: text

overclaim: [detected, not_detected, unknown]

uncredited_work:
  optional: true
  each:
    description: text
    quote: optional text
