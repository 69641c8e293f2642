"""What results share: the library's types that they are generic in, and a way to carry more."""

import copy
from typing import TYPE_CHECKING, Any, Self, TypeVar

Series = TypeVar("Series")
Table = TypeVar("Table")


class Carrier:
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
