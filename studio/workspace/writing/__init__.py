"""Changing the user's files: edits, the one write path, history and undo."""
