"""From stored reviews to figures. The types that hold them are in `results`."""
