"""From an edit of the IR to the smallest change of source text that makes it."""
