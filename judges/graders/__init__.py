"""The two kinds of `Grader`: deterministic checks, and model judges."""
