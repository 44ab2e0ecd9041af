"""Providers' batch APIs: the same requests, answered later and for less. `run.batches` decides what goes when."""
