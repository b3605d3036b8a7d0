"""Tasks: taking messages, running turns, and keeping both across a restart."""
