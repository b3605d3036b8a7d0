"""Verification events: their rows, their turns, a policy's rollout figures, and their export."""
