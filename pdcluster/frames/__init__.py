"""All that knows pandas, polars, Arrow or Dask: reading frames, and writing results back."""
