"""Results that stand in for Arrow objects.

pyarrow cannot put data into a subclass of its arrays or tables, so these forward to the real
object, and hand it over through Arrow's conversion protocols.
"""

from collections.abc import Iterator
from typing import Any, Self

from pdcluster.results import curves, labels
from pdcluster.results.describing import tables


class _Proxy:
    _native: Any
    _payload: Any

    @classmethod
    def _carry(cls, native: Any, payload: object) -> Self:
        result = cls()
        result._native, result._payload = native, payload
        return result

    def _plain(self) -> Any:
        return self._native

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """As with `weakref.proxy`, `isinstance` sees the object that this stands for."""
        return type(self._native)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._native, name)

    def __len__(self) -> int:
        return len(self._native)

    def __getitem__(self, key: Any) -> Any:
        return self._native[key]

    def __eq__(self, other: object) -> Any:
        return self._native == getattr(other, "_native", other)

    def __repr__(self) -> str:
        return repr(self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._carry, (self._native, self._payload)


class Labels(labels.Labels[Any, Any], _Proxy):
    __doc__ = labels.Labels.__doc__

    def __iter__(self) -> Iterator[Any]:
        yield from self._native

    def __arrow_array__(self, type: Any = None) -> Any:
        return self._native if type is None else self._native.cast(type)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        import pyarrow as pa

        return pa.chunked_array([self._native]).__arrow_c_stream__(requested_schema)


class KMeansResult(labels.KMeansResult[Any, Any], Labels):
    __doc__ = labels.KMeansResult.__doc__


class KMedoidsResult(labels.KMedoidsResult[Any, Any], Labels):
    __doc__ = labels.KMedoidsResult.__doc__


class ElbowTable(curves.ElbowTable[Any], _Proxy):
    __doc__ = curves.ElbowTable.__doc__


class GapTable(curves.GapTable, _Proxy):
    __doc__ = curves.GapTable.__doc__


class DescriptionTable(tables.DescriptionTable, _Proxy):
    __doc__ = tables.DescriptionTable.__doc__
