"""Rows as dots in their clusters' colours."""
