"""Versioned test cases: their one schema, its validation, and the files that hold them."""
