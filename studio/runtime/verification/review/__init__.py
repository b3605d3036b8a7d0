"""Answers that wait for a person: what is kept of them, and where a turn leaves them."""
