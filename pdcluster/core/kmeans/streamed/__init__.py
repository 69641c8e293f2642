"""k-means on rows that are seen a block at a time."""
