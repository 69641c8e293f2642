"""Which columns are features, and signs that a file was misread."""
