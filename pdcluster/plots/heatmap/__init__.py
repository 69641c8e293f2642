"""A matrix between the trees of its rows and of its columns."""
