"""Independent answers: R's, as fixtures, and naive oracles."""

import gzip
import json
from functools import cache
from pathlib import Path

import pandas as pd

import pdcluster

HERE = Path(__file__).parent
DATASETS = ("college", "faithful", "iris", "mtcars", "quakes", "ruspini", "swiss", "usarrests")
# The lowest that R found in 5,000 starts on the scaled countries of 2011, for k = 2..12.
LOWEST_SUMS_FOR_COUNTRIES = [
    *(151.17338, 101.74421, 72.98760, 60.90748, 52.59637, 44.71327),
    *(39.04777, 34.13797, 30.79759, 27.61380, 24.92339),
]


def dataset(name):
    """The numeric columns of a data set, exactly as `common.R` reads them."""
    if name in pdcluster.datasets.__all__:
        return getattr(pdcluster.datasets, name)().select_dtypes("number")
    return pd.read_csv(HERE / "data" / f"{name}.csv")


@cache
def r_answers(name):
    return json.loads(gzip.decompress((HERE / "fixtures" / f"{name}.json.gz").read_bytes()))
