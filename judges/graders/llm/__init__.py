"""A model as a judge: its prompts, its loop, and how its reply is read."""
