"""The completion gate: a controller's wish to stop is checked before it counts as an answer."""
