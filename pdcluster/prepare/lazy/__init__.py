"""Preparing a lazy frame, in passes over its rows."""
