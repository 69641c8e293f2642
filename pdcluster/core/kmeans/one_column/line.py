"""Weighted values in ascending order, and stretches of them.

An optimal cluster is such a stretch, so a partition is a list of edges: stretch `s` holds the
values from `edges[s]` up to, but without, `edges[s + 1]`.
"""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime import simd
from pdcluster.core.runtime.jit import bare_kernel
from pdcluster.core.runtime.simd import LANES


class Line(NamedTuple):
    values: Floats  # (n,) ascending
    weights: Floats  # (n,) positive

    def chain(self) -> "Chain":
        steps = np.zeros(len(self.values))
        np.subtract(self.values[1:], self.values[:-1], out=steps[1:])
        return Chain(steps, self.weights)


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
        start, stop = edges[stretch], edges[stretch + 1]
        sums = largest = simd.splat(0.0)
        for at in range(start, stop, LANES):
            own = simd.load_doubles(weights, at, stop - at)
            sums += own
            largest = simd.maximum(own, largest)
        mass, heaviest = simd.total(sums), simd.highest(largest)
        # Measured from a far value of little weight, the others would lose their digits.
        at = start
        while weights[at] < heaviest:
            at += 1
        anchor = simd.splat(values[at])
        masses[stretch], anchors[stretch] = mass, values[at]
        sums = simd.splat(0.0)
        for at in range(start, stop, LANES):
            own = simd.load_doubles(weights, at, stop - at)
            sums += own * (simd.load_doubles(values, at, stop - at) - anchor)
        leads[stretch] = simd.total(sums) / mass
        if with_squares:
            sums, lead = simd.splat(0.0), simd.splat(leads[stretch])
            for at in range(start, stop, LANES):
                distances = simd.load_doubles(values, at, stop - at) - anchor - lead
                sums += simd.load_doubles(weights, at, stop - at) * distances * distances
            squares[stretch] = simd.total(sums)
