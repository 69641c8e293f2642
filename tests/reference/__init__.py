"""Independent answers: R's, as fixtures, and naive oracles."""

import gzip
import json
from functools import cache
from pathlib import Path

import pandas as pd

import pdcluster

HERE = Path(__file__).parent
DATASETS = ("college", "faithful", "iris", "mtcars", "quakes", "ruspini", "swiss", "usarrests")


def dataset(name):
    """The numeric columns of a data set, exactly as `common.R` reads them."""
    if name in pdcluster.datasets.__all__:
        return getattr(pdcluster.datasets, name)().select_dtypes("number")
    return pd.read_csv(HERE / "data" / f"{name}.csv")


@cache
def r_answers(name):
    return json.loads(gzip.decompress((HERE / "fixtures" / f"{name}.json.gz").read_bytes()))
