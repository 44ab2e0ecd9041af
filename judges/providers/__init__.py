"""One request to a model: its wire format, retries, limits and cost."""
