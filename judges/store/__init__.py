"""The study's database: an append-only log, its journal, and the views that users query."""
