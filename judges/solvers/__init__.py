"""Solvers: the shared loop, put to a problem and ending in a solution."""
