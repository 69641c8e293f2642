"""The search of `algorithm="auto"` for the lowest sum of squares."""
