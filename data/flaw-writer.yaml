# How `judges probe --writer` has a model plant a flaw. The request is journalled and budgeted like a review.
name: "probe:flaw-writer"
scale:
  - {grade: not_planted, meaning: You found no place for such a flaw.}
  - {grade: planted, meaning: Your replacement makes the argument invalid.}
passes_at: planted
prompt: |
  You are helping to test referees. The submission below is a correct solution. Change one short passage so that
  the argument becomes invalid at a step that it cannot do without, while still reading naturally: reverse an
  inequality, drop a needed case, or use a lemma outside its hypotheses. Keep the conclusion, and leave no hint
  of the change. In `summary`, explain why the changed argument fails.
fields:
  passage: {description: "The passage to change, copied exactly, and long enough to occur only once."}
  replacement: {description: What stands in its place.}
mask_solver: false # The passage that it names must be found in the text.
