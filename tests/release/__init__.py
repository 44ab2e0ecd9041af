"""What earlier releases stored and promised, and the tools that recorded it."""
