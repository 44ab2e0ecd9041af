"""The loop that judges and solvers share: ask a model, run its tools, and go on until it hands in its work."""
