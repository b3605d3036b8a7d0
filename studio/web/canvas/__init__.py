"""What the canvas shows: a graph's IR, with what runs have shown laid over it."""
