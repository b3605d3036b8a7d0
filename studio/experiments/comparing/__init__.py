"""Two dataset runs side by side, and the gate that a release must pass."""
