"""Results as real Series and frames of each library."""
