"""What results share: the library's types that they are generic in, and a way to carry more."""

import copy
from typing import TYPE_CHECKING, Any, Self, TypeVar

if TYPE_CHECKING:  # checkers know the defaults, by which a bare `pdcluster.Model` is a full type
    import typing_extensions

    Series = typing_extensions.TypeVar("Series", default=Any)
    Table = typing_extensions.TypeVar("Table", default=Any)
else:
    Series, Table = TypeVar("Series"), TypeVar("Table")


class Native:
    """To a type checker, a Series or frame whose library is not known.

    A library's subclass lists this after that library's class, whose own types then come first.
    """

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, key: Any) -> Any: ...
        def __iter__(self) -> Any: ...
        def __len__(self) -> int: ...


class Carrier(Native):
    """A Series or frame with a payload. Each library's subclasses are in `carriers/`."""

    _payload: Any

    if TYPE_CHECKING:  # at run time these would hide the ones that a library's subclass inherits

        @classmethod
        def _carry(cls, native: Any, payload: object) -> Self: ...

        def _plain(self) -> Any:
            """The library's own object, without the payload."""

    def __deepcopy__(self, memo: Any = None) -> Any:
        """The libraries' own deep copies would drop the payload, which never changes."""
        return self._carry(copy.deepcopy(self._plain()), self._payload)
