"""Records and files in the shapes that templates and downloads need."""
