"""Asking a model: the client that retries and keeps to limits, the backends that send, and what a request costs."""
