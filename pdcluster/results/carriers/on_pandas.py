"""Results that are pandas objects.

None overrides `_constructor`, so whatever is derived from one is a plain Series or DataFrame.
"""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from pdcluster.results import curves, labels
from pdcluster.results.base import Native
from pdcluster.results.describing import tables
from pdcluster.results.fit import Fit

if TYPE_CHECKING:
    Series = pd.Series[Any]
else:
    Series = pd.Series


class _Series(Series, Native):
    _payload: Any
    # Extended, not replaced: the Series' name is pickled through this list too.
    _metadata = [*pd.Series._metadata, "_payload"]  # type: ignore[attr-defined]  # noqa: RUF012

    def _inplace_method(self, other: Any, op: Any) -> Any:
        """Behind `-=` and its kin, which then give a plain Series and leave the fit alone."""
        return op(self, other)


class Labels(labels.Labels[Series, pd.DataFrame], _Series):
    __doc__ = labels.Labels.__doc__

    @classmethod
    def _carry(cls, native: Series, payload: object) -> Self:
        result: Any = native
        result.__class__ = cls  # it is ours alone, and a second Series would take as long again
        result._payload = payload
        return result  # type: ignore[no-any-return]

    def _plain(self) -> Series:
        return self.copy(deep=False)

    def _has_values_of(self, fit: Fit) -> bool:
        values, expected = self._values, fit.unchanged._values
        if isinstance(values, np.ndarray):
            return isinstance(expected, np.ndarray) and np.array_equal(values, expected)
        return bool(values.dtype == expected.dtype and values.equals(expected))

    def _row_index(self) -> Any:
        return self.index


class KMeansResult(labels.KMeansResult[Series, pd.DataFrame], Labels):
    __doc__ = labels.KMeansResult.__doc__


class KMedoidsResult(labels.KMedoidsResult[Series, pd.DataFrame], Labels):
    __doc__ = labels.KMedoidsResult.__doc__


class _Table(pd.DataFrame, Native):
    _payload: Any
    _metadata = ["_payload"]  # noqa: RUF012

    @classmethod
    def _carry(cls, native: pd.DataFrame, payload: object) -> Self:
        result = cls(native)
        result._payload = payload
        return result

    def _plain(self) -> pd.DataFrame:
        return self.copy(deep=False)


class ElbowTable(curves.ElbowTable[pd.DataFrame], _Table):  # type: ignore[misc]
    __doc__ = curves.ElbowTable.__doc__


class GapTable(curves.GapTable, _Table):  # type: ignore[misc]
    __doc__ = curves.GapTable.__doc__


class DescriptionTable(tables.DescriptionTable, _Table):
    __doc__ = tables.DescriptionTable.__doc__
