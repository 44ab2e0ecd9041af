"""A model as a judge: its prompts, its conversation, and how its reply is read."""
