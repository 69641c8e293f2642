"""Two labellings of rows that overlap, and the names under which they agree most."""

from collections.abc import Hashable, Iterator
from itertools import count, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.runtime import memory
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import wrap_column
from pdcluster.frames.naming import Naming
from pdcluster.frames.per_row import Column, Labelling, require_one_for_each
from pdcluster.frames.rows import shared_positions
from pdcluster.results.labels import fit_of
from pdcluster.results.recognising import check_same_order
from pdcluster.results.relabelling import color_numbers
from pdcluster.verbs.reading.labelled import labelling_in

_BYTES_PER_ROW = 24  # the two codes of a shared row, and the cell that they make


class Pair(NamedTuple):
    """Two labellings of rows that overlap."""

    frame: Frame  # the first as a frame
    first: Labelling
    second: Labelling
    shared: tuple[Ints, Ints]  # the codes of both, for the rows that both label

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.first.naming), len(self.second.naming)


def read_pair(first_name: str, first: Any, second_name: str, second: Any) -> Pair:
    frame, other = wrap_column(first_name, first), wrap_column(second_name, second)
    own = labelling_in(first, Column(frame, 0, None, {}), first_name)
    others = labelling_in(second, Column(other, 0, None, {}), second_name)
    codes = others.codes
    memory.expect(_BYTES_PER_ROW * frame.height, "Comparing the labels of", frame.height)
    if frame.index is None or other.index is None or frame.index.equals(other.index):
        require_one_for_each(frame.height, second_name, other)
        if (fit := fit_of(first)) is not None and (other_fit := fit_of(second)) is not None:
            check_same_order(fit.fitted, other_fit.fitted, None)
    else:
        # The -1 of a row that the second lacks picks the code for no label.
        codes = np.append(codes, -1)[shared_positions(frame.index, other.index, second_name)]
    is_shared = (own.codes >= 0) & (codes >= 0)
    if not is_shared.any():
        raise ValueError(
            f"No row has a label in both {first_name} and {second_name}. pandas Series are matched "
            "on their index; pass .to_numpy() to match by position."
        )
    shared = (own.codes, codes) if is_shared.all() else (own.codes[is_shared], codes[is_shared])
    return Pair(frame, own, others, shared)


def matched_naming(reference: Naming, partners: Ints) -> tuple[Ints, Naming]:
    """The clusters in the order of their partners, those without one last, and their labels."""
    order = np.argsort(np.where(partners < 0, len(reference), partners), kind="stable")
    taken = partners[order][: np.count_nonzero(partners >= 0)].tolist()
    labels = [reference.labels[code] for code in taken]
    reference_colors = color_numbers(reference)
    colors = [reference_colors[code] for code in taken]
    if spare := len(partners) - len(taken):
        # A column holds one type, and the new numbers must fit it.
        labels = [int(label) if isinstance(label, bool) else label for label in labels]
        labels += islice(_unused_labels(reference.labels), spare)
        colors += islice(count(max(reference_colors) + 1), spare)
    return order, Naming(tuple(labels), reference.are_categories, tuple(colors))


def _unused_labels(taken: tuple[Hashable, ...]) -> Iterator[Hashable]:
    if all(isinstance(label, Real) for label in taken):
        return count(int(max(taken)) + 1)  # type: ignore[type-var,call-overload]
    return (label for label in map(str, count(len(taken) + 1)) if label not in taken)
