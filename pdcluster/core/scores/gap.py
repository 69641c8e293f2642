"""The gap statistic: Tibshirani, Walther and Hastie (2001)."""

from collections.abc import Sequence

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.kmeans import sweep
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_large_tasks


def gap_statistic(
    points: Floats,
    ks: Sequence[int],
    *,
    references: int,
    reference: str,
    nstart: int,
    algorithm: str,
    iter_max: int,
    seed: int,
) -> tuple[Floats, Floats, Floats]:
    """For each k: the log within sum of squares, its mean on uniform data, and that mean's error.

    The uniform data fill the box of the columns (`"box"`) or of the principal axes (`"pca"`).
    """
    count, width = points.shape
    bytes_each = count * (12 * width + 28)  # uniform rows, and k-means on them
    memory.require(
        max(bytes_each, 3 * points.nbytes if reference == "pca" else 0),
        f"The gap statistic of {count:,} rows of {width:,} columns",
        "Use a sample of the rows.",
    )
    sides = _box_sides(points, reference)

    def log_curve(sample: Floats, seed: int) -> Floats:
        fits = sweep(
            sample,
            ks,
            nstart=nstart,
            init="k-means++",
            algorithm=algorithm,
            iter_max=iter_max,
            tol=0.0,
            weights=None,
            seed=seed,
        )
        progress.advance()
        totals: Floats = np.array([fit.withinss.sum() for fit in fits])
        with np.errstate(divide="ignore"):  # as many clusters as distinct rows leave nothing
            return np.log(totals)

    def reference_curve(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        # Sums of squares do not depend on where the box lies or how it is turned.
        sample = rng.random((len(points), len(sides)))
        sample *= sides
        return log_curve(sample, int(rng.integers(2**63)))

    with Progress("gap", references + 1, "data set") as progress:
        observed = log_curve(points, seed)
        curves = np.array(run_large_tasks(reference_curve, range(references), bytes_each))
    return observed, curves.mean(axis=0), curves.std(axis=0, ddof=1) * np.sqrt(1 + 1 / references)


def _box_sides(points: Floats, reference: str) -> Floats:
    if reference == "pca":
        centered = points - points.mean(axis=0)
        points = centered @ np.linalg.svd(centered, full_matrices=False)[2].T
    sides: Floats = np.ptp(points, axis=0)
    return sides
