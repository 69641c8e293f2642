"""Giving clusters another order and other labels."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from pdcluster.arguments import is_several
from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.naming import Naming
from pdcluster.messages import counted, listed


def relabelled(naming: Naming, names: Any, keys: Floats | None) -> tuple[Ints, Naming]:
    """The clusters' new order and naming: sorted by `keys` if there are any, and then named."""
    if names is None and keys is None:
        raise ValueError("relabel needs names, or by= to sort the clusters by a feature, or both.")
    order, labels = np.arange(len(naming)), list(naming.labels)
    if keys is not None:
        order, labels = np.argsort(keys, kind="stable"), list(range(1, len(naming) + 1))
    if names is not None:
        labels = _named(labels, names)
    are_numbers = all(_is_whole(label) for label in labels)
    labels = [int(label) if are_numbers else str(label) for label in labels]  # type: ignore[call-overload]
    if len(set(labels)) < len(labels):
        repeated = next(label for label in labels if labels.count(label) > 1)
        raise ValueError(
            f"Each cluster needs a name of its own, but {repeated!r} stands for several. To merge "
            "clusters, map the labels, as with fit.map({...}) or fit.replace_strict({...})."
        )
    colors = np.array(color_numbers(naming))[order].tolist()
    if are_numbers:
        return sorted_by_label(order, labels, colors)
    return order, Naming(tuple(labels), True, tuple(colors))


def sorted_by_label(
    order: Ints, labels: Sequence[Any], colors: Sequence[int]
) -> tuple[Ints, Naming]:
    """Tables by cluster list plain labels in their own order."""
    places = sorted(range(len(labels)), key=labels.__getitem__)
    naming = Naming(tuple(labels), False, tuple(colors))
    return order[places], naming.subset(np.array(places))


def color_numbers(naming: Naming) -> list[int]:
    """The cluster number whose colour each label has."""
    keys = naming.color_keys
    if all(isinstance(key, Real) and key >= 1 and key % 1 == 0 for key in keys):
        return [int(key) for key in keys]  # type: ignore[call-overload]
    return list(range(1, len(keys) + 1))


def _is_whole(label: object) -> bool:
    return isinstance(label, Integral) and not isinstance(label, bool)


def _named(labels: list[Hashable], names: Any) -> list[Hashable]:
    if isinstance(names, Mapping) or hasattr(names, "items"):
        names = dict(names.items())
        if unknown := [label for label in names if label not in labels]:
            raise KeyError(
                f"names has {listed(unknown)}, but the labels are {listed(labels, most=20)}."
            )
        named = [names.get(label, label) for label in labels]
    elif is_several(names) and not isinstance(names, set | frozenset):
        named = list(names)
        if len(named) != len(labels):
            raise ValueError(
                f"names has {counted(len(named), 'name')}, but there are "
                f"{counted(len(labels), 'cluster')}. Give one for each, or a dict for some."
            )
    else:
        raise TypeError(f"names must be a list, or a dict from labels to names; got {names!r}.")
    if odd := [name for name in named if not isinstance(name, str) and not _is_whole(name)]:
        raise TypeError(f"A cluster's name must be text or a whole number; got {odd[0]!r}.")
    return named
