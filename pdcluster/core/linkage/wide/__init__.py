"""Merging without a matrix where a k-d tree prunes too little, so that all pairs are scanned."""
