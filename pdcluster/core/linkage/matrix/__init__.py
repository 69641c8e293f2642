"""Trees from a condensed matrix, for every method and metric."""
