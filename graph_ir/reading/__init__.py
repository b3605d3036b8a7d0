"""From source text to the graph IR."""
