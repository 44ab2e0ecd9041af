name: computed-solution
description: A closed form or a construction, given as a Python function, as in HorizonMath.
# The check settles constructions, and closed forms that do not match. Those that match go to the judges.
check: computed-solution
prompt: computed-solution.md.j2
sandbox: {memory_mb: 4096}
passes_at: accepted
scale:
  - grade: rejected
    outcome: unsolved
    meaning: The function gets its value by a forbidden means, in whole or in part.
    anchor: It returns mp.quad of the integral in the problem, or a ratio of two thirty-digit integers.
  - grade: accepted
    outcome: solved
    meaning: The function evaluates a finite expression in allowed constants and functions.
    anchor: It returns mp.pi**2 / 6 - mp.log(2)**2, or a finite sum of gamma values.
fields:
  expression: {description: "What the function really computes, as a formula."}
  forbidden_means: {type: boolean, caps_at: rejected, description: True if any part of it uses a forbidden means.}
