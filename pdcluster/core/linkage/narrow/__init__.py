"""Merging without a matrix where a k-d tree finds neighbours quickly."""
