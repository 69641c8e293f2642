"""The verbs as `.cluster` on frames and expressions, and as methods of `Distances`."""
