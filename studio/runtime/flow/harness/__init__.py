"""A node that generates, is judged apart from that, and tries again before anything leaves it."""
