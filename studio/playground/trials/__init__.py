"""Scoring recorded outputs again in a worker, without running the flow."""
