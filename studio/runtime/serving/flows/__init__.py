"""A compiled flow as an agent: its input, its answer and its pauses."""
