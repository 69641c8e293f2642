"""Small public data sets, as pandas frames. `SOURCES.md` beside them gives the credits."""

from importlib.resources import files
from typing import Literal

import pandas as pd

__all__ = ["college", "customers", "gapminder", "pbc", "tissues", "usarrests"]


def _read(name: str, index: str | None = None) -> pd.DataFrame:
    compression: Literal["gzip"] | None = "gzip" if name.endswith(".gz") else None
    with files(__name__).joinpath(name).open("rb") as file:  # the package may be in a zip file
        return pd.read_csv(file, index_col=index, compression=compression)


def usarrests() -> pd.DataFrame:
    """Arrests per 100,000 residents, and percent urban, for the 50 US states in 1973.

    From R's ``datasets`` package, after the World Almanac and Book of Facts 1975 and the
    Statistical Abstracts of the United States 1975.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().loc["Ohio"].tolist()
    [7.3, 120.0, 75.0, 21.4]
    """
    return _read("usarrests.csv", "state")


def college() -> pd.DataFrame:
    """777 US colleges by name: the text column ``Private`` and 17 numeric ones.

    From the 1995 US News and World Report, by way of StatLib and the R package ``ISLR`` (James,
    Witten, Hastie and Tibshirani).

    Examples
    --------
    >>> pdcluster.datasets.college().shape
    (777, 18)
    """
    return _read("college.csv.gz", "college")


def customers(month: str = "1998-05") -> pd.DataFrame:
    """The customers of the online music shop CDNOW who bought in the year up to a month's end.

    Each has a ``customer_id``, the days since the last purchase as ``recency``, and that year's
    ``orders`` and ``spend`` in dollars. The months run from ``"1997-01"`` to ``"1998-06"``. From
    the sample of 2,357 customers by Fader and Hardie (2001).

    Examples
    --------
    >>> pdcluster.datasets.customers("1997-12").shape
    (2357, 4)
    """
    period = pd.Period(month, "M")
    if not pd.Period("1997-01") <= period <= pd.Period("1998-06"):
        raise ValueError(f"month must lie between '1997-01' and '1998-06'; got {month!r}.")
    purchases = _read("cdnow.csv.gz")
    dates = pd.to_datetime(purchases["date"])
    purchases["days_ago"] = (period.end_time - dates).dt.days
    in_year = dates.between((period - 11).start_time, period.end_time)
    by_customer = purchases[in_year].groupby("customer_id", as_index=False)
    summary = by_customer.agg(
        recency=("days_ago", "min"), orders=("dollars", "size"), spend=("dollars", "sum")
    )
    return summary.round({"spend": 2})


def gapminder() -> pd.DataFrame:
    """Health and income of 185 countries, one row for each country and year from 1960 to 2016.

    From the Gapminder Foundation, by way of the R package ``dslabs`` (Irizarry and Gill). Many
    values are missing.

    Examples
    --------
    >>> len(pdcluster.datasets.gapminder().query("year == 2011").dropna(subset="gdp"))
    168
    """
    return _read("gapminder.csv.gz")


def pbc() -> pd.DataFrame:
    """418 patients with primary biliary cholangitis at the Mayo Clinic, 1974 to 1984, by case.

    Signs, blood tests and the stage of the disease, with many gaps; and the outcome, as ``status``
    (0 censored, 1 transplant, 2 dead) after ``time`` days. From the R package ``survival``
    (Therneau and Grambsch).

    Examples
    --------
    >>> pdcluster.datasets.pbc().shape
    (418, 19)
    """
    return _read("pbc.csv.gz", "id")


def tissues() -> "tuple[pd.DataFrame, pd.Series[str]]":
    """The log2 expression of 50 genes (rows) in 189 samples (columns), and each sample's tissue.

    The genes that vary most in ``tissue_gene_expression`` of the R package ``dslabs`` (Irizarry and
    Gill).

    Examples
    --------
    >>> genes, tissue = pdcluster.datasets.tissues()
    >>> genes.shape, tissue.nunique()
    ((50, 189), 7)
    """
    samples = _read("tissues.csv.gz", "sample")
    return samples.drop(columns="tissue").T.rename_axis("gene"), samples["tissue"]
