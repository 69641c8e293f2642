"""The gap statistic: Tibshirani, Walther and Hastie (2001)."""

from collections.abc import Callable

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.progress import Progress
from pdcluster.core.runtime.threads import run_large_tasks


def gap_statistic(
    points: Floats,
    within: Callable[[Floats, int], Floats],
    *,
    references: int,
    reference: str,
    seed: int,
    method_bytes: int = 0,
) -> tuple[Floats, Floats, Floats]:
    """For each k: the log within sum of squares, its mean on uniform data, and that mean's error.

    `within(points, seed)` clusters rows by Euclidean distance for each k, in `method_bytes`. The
    uniform data fill the box of the columns (`"box"`) or of the principal axes (`"pca"`).
    """
    count, width = points.shape
    bytes_each = points.nbytes + method_bytes
    memory.require(
        # Finding the axes holds the centred rows, their left singular vectors and their scores.
        max(bytes_each, 3 * points.nbytes if reference == "pca" else 0),
        f"The gap statistic of {count:,} rows of {width:,} columns",
        "Use a sample of the rows.",
    )
    sides = _box_sides(points, reference)

    def log_curve(sample: Floats, seed: int) -> Floats:
        totals = within(sample, seed)
        progress.advance()
        with np.errstate(divide="ignore"):  # as many clusters as distinct rows leave nothing
            return np.log(totals)

    def reference_curve(number: int) -> Floats:
        rng = np.random.default_rng([seed, number])
        # Sums of squares do not depend on where the box lies or how it is turned.
        sample = rng.random((count, len(sides)))
        sample *= sides
        return log_curve(sample, int(rng.integers(2**63)))

    with Progress("gap", references + 1, "data set") as progress:
        observed = log_curve(points, seed)
        curves = np.array(run_large_tasks(reference_curve, range(references), bytes_each))
    return observed, curves.mean(axis=0), curves.std(axis=0, ddof=1) * np.sqrt(1 + 1 / references)


def _box_sides(points: Floats, reference: str) -> Floats:
    if reference == "pca":
        centered = points - points.mean(axis=0)
        points = centered @ np.linalg.svd(centered, full_matrices=False).Vh.T
    sides: Floats = np.ptp(points, axis=0)
    return sides
