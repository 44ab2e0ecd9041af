"""Users' files as domain objects, with errors that name the file, row and field."""
