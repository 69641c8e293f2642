"""Writing a tree in the Newick format."""

import re
from collections.abc import Sequence

from pdcluster.core.arrays import Floats, Ints

# An unquoted underscore would be read back as a space.
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9.\-]+")


def _quoted(label: object) -> str:
    text = str(label)
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else "'" + text.replace("'", "''") + "'"


def newick(merges: Ints, heights: Floats, labels: Sequence[object]) -> str:
    """`merges` are in SciPy's numbering. A stack stands in for recursion, for deep trees."""
    leaves = len(labels)
    children, height_of = merges.tolist(), [0.0] * leaves + heights.tolist()
    parts: list[str] = []
    pending: list[int | str] = [";", 2 * leaves - 2]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            parts.append(node)
        elif node < leaves:
            parts.append(_quoted(labels[node]))
        else:
            left, right = children[node - leaves]
            to_left, to_right = (height_of[node] - height_of[child] for child in (left, right))
            pending += [f":{to_right!r})", right, f":{to_left!r},", left, "("]
    return "".join(parts)
