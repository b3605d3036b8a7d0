"""A bounded evaluator of Python source. It runs nothing, and knows nothing about flows."""
