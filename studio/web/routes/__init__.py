"""`/api/` is for programs. `/_ui/` holds the page's own fragments, which may change at any time."""
