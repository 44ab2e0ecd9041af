"""Outside agents: programs that do a judge's or a solver's work with a loop and tools of their own."""
