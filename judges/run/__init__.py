"""A run: what is to be done, in which order, within which budget, and how it is recorded."""
