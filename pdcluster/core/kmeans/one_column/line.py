"""Weighted values in ascending order, and stretches of them.

An optimal cluster is such a stretch, so a partition is a list of edges: stretch `s` holds the
values from `edges[s]` up to, but without, `edges[s + 1]`.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime.jit import bare_kernel


class Line(NamedTuple):
    values: Floats  # (n,) ascending
    weights: Floats  # (n,) positive

    def chain(self) -> "Chain":
        return Chain(np.diff(self.values, prepend=self.values[0]), self.weights)


class Chain(NamedTuple):
    """A line known by its steps alone, which no offset can blur."""

    steps: Floats  # (n,) from the value before; the first is 0
    weights: Floats

    def mirrored(self) -> "Chain":
        return Chain(np.append(0.0, self.steps[:0:-1]), self.weights[::-1].copy())


class Stretches(NamedTuple):
    mass: Floats
    anchors: Floats  # the heaviest value of each
    leads: Floats  # how far the mean lies above it
    squares: Floats  # about the mean; 0 unless asked for

    def chain(self) -> Chain:
        """Of the means."""
        steps = np.diff(self.anchors) + np.diff(self.leads)
        return Chain(np.append(0.0, np.maximum(steps, 0)), self.mass)


def describe(line: Line, edges: Ints, with_squares: bool) -> Stretches:
    stretches = Stretches(*np.zeros((4, len(edges) - 1)))
    _describe(*line, edges, with_squares, *stretches)
    return stretches


@bare_kernel
def _describe(
    values: Floats,
    weights: Floats,
    edges: Ints,
    with_squares: bool,
    masses: Floats,
    anchors: Floats,
    leads: Floats,
    squares: Floats,
) -> None:
    for stretch in range(len(masses)):
        start, stop = np.uint64(edges[stretch]), np.uint64(edges[stretch + 1])
        # Measured from a far value of little weight, the others would lose their digits.
        anchor = heaviest = mass = 0.0
        for at in range(start, stop):
            mass += weights[at]
            if weights[at] > heaviest:
                anchor, heaviest = values[at], weights[at]
        moment = total = 0.0
        for at in range(start, stop):
            moment += weights[at] * (values[at] - anchor)
        lead = moment / mass
        if with_squares:
            for at in range(start, stop):
                distance = values[at] - anchor - lead
                total += weights[at] * distance * distance
        masses[stretch], anchors[stretch] = mass, anchor
        leads[stretch], squares[stretch] = lead, total
