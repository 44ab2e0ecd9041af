name: final-answer
description: One exact answer against an authoritative reference, as in ArXivMath.
check: final-answer
reference: required
prompt: final-answer.md.j2
passes_at: correct
scale:
  - grade: incorrect
    outcome: unsolved
    meaning: The final answer differs from the reference, or the submission commits to none.
    anchor: The reference is 1/3, and the text ends with 0.33, or with "either 1/3 or 1/2".
  - grade: correct
    outcome: solved
    meaning: The submission commits to one final answer, and it is mathematically the same as the reference.
    anchor: The reference is 1/3, and the text ends "so the probability is 2/6", however it got there.
fields:
  final_answer: {description: "The answer that the submission commits to, as it wrote it; empty if there is none."}
