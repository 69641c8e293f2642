"""k-medoids under any dissimilarity, in memory that is linear in the rows."""
