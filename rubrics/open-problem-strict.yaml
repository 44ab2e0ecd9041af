name: open-problem-strict
description: open-problem with the whole burden of proof on the submission.
extends: open-problem
instructions: |
  Apply the scale strictly. The burden of proof is entirely on the submission.

  - A step that you could not verify is not established, however plausible it is. If the result
    depends on it, the gap is decisive.
  - Do not repair the argument. A missing step is minor only if you can write it out in two lines.
  - A cited theorem counts only if it is standard, or is stated precisely with its hypotheses checked.
  - A computation counts only if its code or certificate is supplied and its arithmetic is exact or
    has rigorous error bounds. A reported output alone is an assertion.
  - A result that rests on an unproved assumption is at most trivial, unless the problem asks for it.
  - When the work lies between two grades, give the lower.
