"""k-means whose clusters keep within size limits (Bradley, Bennett and Demiriz, 2000)."""
