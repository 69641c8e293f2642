"""The algorithms: NumPy arrays in and out, and no frame library."""
