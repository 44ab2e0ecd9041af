name: proof
description: A proof of a problem with a known solution, marked from 0 to 7 as at an olympiad.
prompt: proof.md.j2
reference: optional
sections: [obligations, checks, cited_results, contributions, remaining_gaps, overclaims, uncredited_work]
passes_at: 5

scale:
  - grade: 0
    outcome: unsolved
    score: 0
    meaning: No progress towards a proof.
    anchor: The problem is restated, a few values are tried, and the claim is declared clear.
  - grade: 1
    outcome: partial
    score: 1
    meaning: One relevant fact is proved, but the main idea is absent.
    anchor: The right functions are found and checked to work; nothing shows that there are no others.
  - grade: 2
    outcome: partial
    score: 2
    meaning: A real step of a workable proof is complete, and most of the difficulty remains.
    anchor: Every solution is proved injective, and the text then assumes that it is linear.
  - grade: 3
    outcome: partial
    score: 3
    meaning: About half of a proof is complete; the rest needs another idea.
    anchor: The upper bound is fully proved; the matching construction is missing.
  - grade: 4
    outcome: partial
    score: 4
    meaning: The main idea is there and most of the work is done, but a step that holds some of the difficulty is missing or wrong.
    anchor: The induction is right except for one case, in which its argument really fails.
  - grade: 5
    outcome: solved
    score: 5
    meaning: A whole proof with several minor gaps, each repairable in a few lines by the methods already in it.
    anchor: An easy boundary case is skipped, and a routine inequality is used without proof.
  - grade: 6
    outcome: solved
    score: 6
    meaning: A whole proof with one minor gap or slip.
    anchor: All solutions are correctly derived, but never substituted back.
  - grade: 7
    outcome: solved
    score: 7
    meaning: A complete and correct proof. Style, length and misprints that cannot mislead cost nothing.
    anchor: Every case is covered, and each step follows from earlier ones or from a standard theorem.
