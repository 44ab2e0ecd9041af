"""Reading users' files into records. Errors name the file, row and field."""
