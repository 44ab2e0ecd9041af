"""Stored reviews as typed results."""
