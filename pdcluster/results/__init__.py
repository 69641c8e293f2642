"""What the verbs return."""

import pickle
from importlib import import_module
from typing import Any

from pdcluster.frames.base import Frame


class Carrier:
    """What a Series or frame needs to carry more than its values."""

    _payload: Any

    def __deepcopy__(self, memo: Any = None) -> Any:
        """The libraries' own deep copies would drop the payload."""
        return pickle.loads(pickle.dumps(self))


def carrying(library: type[Frame], result_type: type, native: Any, payload: object) -> Any:
    """The library's own Series or frame `native`, with the attributes of `result_type` added.

    Each `on_<library>` module defines a class of the same name as `result_type`.
    """
    module = import_module(f"pdcluster.results.on_{library.library}")
    return getattr(module, result_type.__name__)._carry(native, payload)
