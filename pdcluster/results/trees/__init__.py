"""A tree, its cuts and its exports."""
