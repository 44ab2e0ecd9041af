"""Deterministic verifiers. Each decides only what it is certain of, and leaves the rest to the judges."""
