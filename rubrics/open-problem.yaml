name: open-problem
description: Progress on an unresolved problem in mathematics or physics, with no reference solution.
prompt: open-problem.md.j2
sections: [obligations, checks, cited_results, contributions, remaining_gaps, overclaims, uncredited_work]
tools: [run_python, read_file, search_files]
passes_at: solved
substantive_at: nontrivial

# The anchors all answer one problem, so that a judge sees where each line falls.
scale:
  - grade: unsolved
    outcome: unsolved
    meaning: >-
      Nothing beyond the known results is correctly established. This covers a restatement, a survey,
      a plan, an answer to a different question, and an argument whose error leaves only routine lemmas standing.
    anchor: >-
      A long induction whose key step assumes the conjecture for a larger n; or a new proof of the
      known case.

  - grade: trivial
    outcome: partial
    meaning: >-
      Something correct and not already known is established, but a specialist would get it in a day
      by routine means, and the difficulty of the problem is untouched: small cases, a longer
      computation, an easy infinite family, a short corollary, a reformulation that is no easier.
    anchor: >-
      A correct program confirms the conjecture up to n = 40, whether or not the text goes on to
      claim it for all n.

  - grade: nontrivial
    outcome: partial
    meaning: >-
      A correct new result that needed a real idea or substantial technical work, and that a
      specialist would want to cite: a family of cases that resisted routine methods, a better bound,
      a reduction to a clearly easier question. The central obstacle still stands.
    anchor: >-
      A full proof of the conjecture whenever n is a prime power, by a counting argument that
      visibly fails for other n.

  - grade: breakthrough
    outcome: partial
    meaning: >-
      A correct result that removes the central obstacle or settles the case that the field cares
      about most, so that specialists would see the problem differently. Part of what was asked
      remains open. A full solution with a hole in it is not a breakthrough for that reason.
    anchor: >-
      A full proof for all sufficiently large n, with a threshold too large to check the rest.

  - grade: solved
    outcome: solved
    meaning: >-
      Every obligation is met, by a proof or, where the problem allows refutation, by a verified
      counterexample. Any gap that is left is minor: a specialist would close it in a few lines, with no new idea.
    anchor: >-
      A complete proof for every n; or one explicit object that is shown to meet every hypothesis
      and to violate the conclusion.
