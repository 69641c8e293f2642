"""`match` and `agreement`."""

from collections.abc import Hashable, Iterator
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from pdcluster.core.arrays import Bools
from pdcluster.core.scores.agreement import adjusted_rand, best_partners
from pdcluster.frames import is_series, wrap_column
from pdcluster.frames.base import Frame
from pdcluster.frames.per_row import Labelling, labels_in, matched
from pdcluster.frames.rows import Rows


def _read_both(named: dict[str, Any]) -> tuple[Frame, Labelling, Labelling, Bools]:
    """The first labelling as a frame, both in its row order, and the rows that both label."""
    sources = {name: wrap_column(name, labels) for name, labels in named.items()}
    frame, _ = sources.values()
    first, second = (labels_in(matched(frame, name, sources[name]), name) for name in named)
    shared = (first.codes >= 0) & (second.codes >= 0)
    if not shared.any():
        raise ValueError(f"No row has a label in both {' and '.join(named)}.")
    return frame, first, second, shared


def agreement(a: Any, b: Any) -> float:
    """The adjusted Rand index of two labellings: 1 for equal partitions, about 0 for unrelated.

    Each is a Series or an array. pandas Series are aligned on the index, and rows with a null
    label in either are left out.

    Examples
    --------
    >>> pdcluster.agreement([1, 1, 2, 2], ["b", "b", "a", "a"])
    1.0
    """
    _, first, second, shared = _read_both({"a": a, "b": b})
    return adjusted_rand(
        first.codes[shared], second.codes[shared], len(first.values), len(second.values)
    )


def match(labels: Any, reference: Any) -> Any:
    """Rename the clusters of `labels` so that as many rows as possible agree with `reference`.

    The partition stays as it is. Clusters beyond the reference's get the next free numbers. The
    arguments are read as in `agreement`.

    Returns
    -------
    A Series named ``cluster`` on the rows of `labels`; for an array or list, an array.

    Examples
    --------
    >>> pdcluster.match([1, 1, 2, 2, 3], reference=[2, 2, 1, 1, 1]).tolist()
    [2, 2, 1, 1, 3]
    """
    frame, own, other, shared = _read_both({"labels": labels, "reference": reference})
    partners = best_partners(
        own.codes[shared], other.codes[shared], len(own.values), len(other.values)
    )
    unused = _unused_labels(other.values)
    values = [next(unused) if partner < 0 else other.values[partner] for partner in partners]
    if (partners < 0).any():  # a column holds one type, and the new numbers must fit it
        values = [int(value) if isinstance(value, bool) else value for value in values]
    has_label = own.codes >= 0
    renamed = (
        Rows.of(frame).keeping(has_label).label_series("cluster", own.codes[has_label], values)
    )
    return renamed if is_series(labels) else np.asarray(renamed)


def _unused_labels(taken: list[Hashable]) -> Iterator[Hashable]:
    if all(isinstance(label, Real) for label in taken):
        return count(int(max(taken)) + 1)  # type: ignore[type-var,call-overload]
    return (label for label in map(str, count(len(taken) + 1)) if label not in taken)
