name: lean-proof
description: A Lean 4 proof or disproof of a stated theorem, as in FrontierMath Erdős. It needs no panel.
check: lean-proof
sandbox: {memory_mb: 12000, disk_mb: 1024, processes: 256}
passes_at: accepted
scale:
  - {grade: rejected, outcome: unsolved}
  - {grade: accepted, outcome: solved}
