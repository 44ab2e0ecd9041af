"""Altair charts from plain records. Notebooks and the report share them."""
