# A solver's prompt and tools, unless it names its own. A rubric that extends one of these counts as that one.
rubrics:
  open-problem: {prompt: solve-open-problem.md.j2, tools: [run_python, write_file, read_file, search_files]}
  proof: {prompt: solve-proof.md.j2, tools: []}
  final-answer: {prompt: solve-final-answer.md.j2, tools: []}
  false-premise: {prompt: solve-false-premise.md.j2, tools: []}
  computed-solution: {prompt: solve-computed-solution.md.j2, tools: []}
  lean-proof: {prompt: solve-lean-proof.md.j2, tools: []}
other: {prompt: solve-other.md.j2, tools: []}
