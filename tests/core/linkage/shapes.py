"""Rows that are hard in different ways, and a comparison of trees."""

import numpy as np


def duplicates(rng, count, width):
    distinct = rng.normal(size=(count // 4 + 1, width))
    return distinct[rng.integers(len(distinct), size=count)]


def tight_groups(rng, count, width):
    centers = 1e6 * rng.normal(size=(3, width))
    return centers[rng.integers(3, size=count)] + rng.normal(size=(count, width))


def clumps(rng, count, width):
    """Rows a few float steps apart, round three centres that are zero in some columns."""
    centers = rng.integers(-2, 3, size=(3, width)) * 7.3
    return centers[rng.integers(3, size=count)] + 2.0**-49 * rng.integers(9, size=(count, width))


SHAPES = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "grid": lambda rng, n, d: rng.integers(2 + int(n ** (1 / d)), size=(n, d)) * 1.0,
    "duplicates": duplicates,
    "chain": lambda rng, n, d: np.outer(np.arange(n) ** 2.0, rng.random(d)),
    "hub": lambda rng, n, d: rng.normal(size=(n, d)) * rng.lognormal(size=(n, 1)),
    "simplex": lambda rng, n, d: np.eye(n)[:, : 8 * d].copy(),
    "tight groups": tight_groups,
    "float steps": lambda rng, n, d: 1 + np.spacing(1.0) * rng.integers(12, size=(n, d)),
    "clumps": clumps,
}


def assert_same_tree(tree, expected):
    np.testing.assert_array_equal(tree.merges, expected[0])
    np.testing.assert_allclose(tree.heights, expected[1], rtol=1e-11)
    np.testing.assert_array_equal(tree.sizes, expected[2])
