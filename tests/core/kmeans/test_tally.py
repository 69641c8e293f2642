from functools import reduce

import numpy as np
import pytest

from pdcluster.core import kmeans
from pdcluster.core.kmeans.rows import summing_origin
from pdcluster.core.kmeans.tally import advance, combine, tally


def lloyd_in_blocks(points, weights, centers):
    """The centres and iterations, with the rows cut anew in every pass."""
    rng, previous, iterations, converged = np.random.default_rng(0), None, 0, False
    origin = summing_origin(points.min(axis=0), points.max(axis=0))
    while not converged:
        blocks = np.split(np.arange(len(points)), [0, *np.sort(rng.integers(len(points), size=2))])
        parts = (tally(np.asfortranarray(points[b]), weights[b], centers, origin) for b in blocks)
        total = reduce(combine, parts)
        centers, counted, converged = advance(centers, total, previous, origin, 0.0)
        previous, iterations = total if counted else previous, iterations + counted
    return centers, iterations


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("has_empty_clusters", [False, True])
def test_blocks_give_the_run_in_memory(offset, has_empty_clusters):
    rng = np.random.default_rng(1)
    points, weights = rng.normal(size=(9000, 9)) + offset, rng.uniform(1, 3, 9000)
    start = points[:5].copy()
    start[2:] += 100 * has_empty_clusters
    options = {"nstart": 1, "algorithm": "lloyd", "iter_max": 900, "tol": 0.0, "seed": 0}
    expected = kmeans.fit(points, 5, init=start, weights=weights, **options)
    centers, iterations = lloyd_in_blocks(points, weights, start)
    assert iterations == expected.iterations
    np.testing.assert_array_equal(kmeans.nearest(points, centers)[0], expected.labels)


def test_too_few_distinct_rows():
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        lloyd_in_blocks(np.array([[1.0], [1], [5], [5]]), np.ones(4), np.array([[0.0], [1], [2]]))
