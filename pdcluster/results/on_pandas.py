"""Results that are pandas objects.

None overrides `_constructor`, so whatever is derived from one is a plain Series or DataFrame.
"""

from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from pdcluster.results import curves, fit

if TYPE_CHECKING:
    Series = pd.Series[Any]
else:
    Series = pd.Series


class KMeansResult(fit.KMeansResult[Series, pd.DataFrame], Series):
    __doc__ = fit.KMeansResult.__doc__
    # Extended, not replaced: the Series' name is pickled through this list too.
    _metadata = [*pd.Series._metadata, "_payload"]  # type: ignore[attr-defined]  # noqa: RUF012

    @classmethod
    def _carry(cls, native: Series, payload: object) -> Self:
        result = cls(native)
        result._payload = payload
        return result


class _Table(pd.DataFrame):
    _payload: Any
    _metadata = ["_payload"]  # noqa: RUF012

    @classmethod
    def _carry(cls, native: pd.DataFrame, payload: object) -> Self:
        result = cls(native)
        result._payload = payload
        return result


class ElbowTable(curves.ElbowTable[pd.DataFrame], _Table):  # type: ignore[misc]
    __doc__ = curves.ElbowTable.__doc__


class GapTable(curves.GapTable, _Table):  # type: ignore[misc]
    __doc__ = curves.GapTable.__doc__
