"""The workers that give reviews: deterministic checks, model judges, and the chair."""
