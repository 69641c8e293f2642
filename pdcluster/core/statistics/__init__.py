"""Statistics of columns and of groups of rows."""
