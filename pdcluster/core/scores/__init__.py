"""Judging a clustering: its agreement with another, its widths, its stability, and the best k."""
