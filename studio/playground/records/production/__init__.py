"""Scores and verification events that were imported from an app's trace files."""
