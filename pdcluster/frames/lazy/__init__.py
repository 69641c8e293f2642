"""Frames whose rows are not in memory: polars LazyFrames and Dask DataFrames."""
