"""Results that are polars objects.

polars builds every derived object through a private class method, which here gives the plain type.
"""

from typing import Any, Self

import polars as pl

from pdcluster.results import curves, labels
from pdcluster.results.base import Native
from pdcluster.results.describing import tables
from pdcluster.results.fit import Fit


class Labels(labels.Labels[pl.Series, pl.DataFrame], pl.Series, Native):
    __doc__ = labels.Labels.__doc__

    @classmethod
    def _carry(cls, native: pl.Series, payload: object) -> Self:
        result = object.__new__(cls)
        result._s, result._payload = native._s, payload
        return result

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return pl.Series(*arguments, **options)

    @classmethod
    def _from_pyseries(cls, pyseries: Any) -> Any:
        return pl.Series._from_pyseries(pyseries)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._carry, (self.clone(), self._payload)

    def _plain(self) -> pl.Series:
        return self.clone()

    def _has_values_of(self, fit: Fit) -> bool:
        return self.equals(fit.unchanged)

    def __getattr__(self, name: str) -> Any:
        """polars' own would replace the message of a property that raises AttributeError."""
        return object.__getattribute__(self, name)

    def __str__(self) -> str:
        return str(self.clone())


class KMeansResult(labels.KMeansResult[pl.Series, pl.DataFrame], Labels):
    __doc__ = labels.KMeansResult.__doc__


class KMedoidsResult(labels.KMedoidsResult[pl.Series, pl.DataFrame], Labels):
    __doc__ = labels.KMedoidsResult.__doc__


class _Table(pl.DataFrame, Native):
    _payload: Any

    @classmethod
    def _carry(cls, native: pl.DataFrame, payload: object) -> Self:
        result = object.__new__(cls)
        result._df, result._payload = native._df, payload
        return result

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return pl.DataFrame(*arguments, **options)

    @classmethod
    def _from_pydf(cls, py_df: Any) -> pl.DataFrame:
        return pl.DataFrame._from_pydf(py_df)

    def _plain(self) -> pl.DataFrame:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._carry, (self.clone(), self._payload)


class ElbowTable(curves.ElbowTable[pl.DataFrame], _Table):  # type: ignore[misc]
    __doc__ = curves.ElbowTable.__doc__


class GapTable(curves.GapTable, _Table):  # type: ignore[misc]
    __doc__ = curves.GapTable.__doc__


class DescriptionTable(tables.DescriptionTable, _Table):  # type: ignore[misc]
    __doc__ = tables.DescriptionTable.__doc__
