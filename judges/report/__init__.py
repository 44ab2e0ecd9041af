"""How results are shown: tables, charts and HTML pages."""
