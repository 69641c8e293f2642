"""Finding the best cluster of every row: exactly, but mostly in coarser arithmetic."""
