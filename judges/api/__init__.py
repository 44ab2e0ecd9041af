"""The jobs that Python and the command line both offer."""
