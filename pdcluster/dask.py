"""Importing this registers `.cluster` on Dask DataFrames."""

import dask.dataframe as dd

from pdcluster.accessors.registration import DaskAccessorOrColumn

dd.DataFrame.cluster = DaskAccessorOrColumn()  # type: ignore[attr-defined]
