"""The k-d tree that every matrix-free linkage searches."""
