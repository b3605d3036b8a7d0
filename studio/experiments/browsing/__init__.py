"""Dataset runs and comparisons as lists to filter and page through, kept once worked out."""
