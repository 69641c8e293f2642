"""The ways to cluster prepared rows, behind one interface."""
