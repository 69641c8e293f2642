"""Reading a number of clusters off a curve."""

from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints

_MOST_ROWS = 1000
_MOST_AXES = 64
_CANDIDATES = 2  # the runner-up gets its turn if it bends at least half as much
_REFERENCES = 30
# The data must beat the Gaussian by this many of its standard deviations, and 1% besides.
_DEVIATIONS, _MARGIN = 3.0, 0.01
# Rows that take this few distinct values, each this often on average, are that many clusters.
_MOST_POINT_MASSES, _LEAST_ROWS_PER_MASS = 10, 5


class Cloud(NamedTuple):
    """What a Gaussian blob needs to look like the data."""

    rows: int
    variances: Floats  # along the principal axes, descending, summing to 1


def sampled_rows(count: int) -> Ints:
    return np.random.default_rng(0).choice(count, min(count, _MOST_ROWS), replace=False)


def describe_cloud(points: Floats, weights: Floats | None = None) -> Cloud:
    chosen = sampled_rows(len(points))
    sample, shares = points[chosen], np.ones(len(chosen)) if weights is None else weights[chosen]
    shares = shares / shares.sum()
    sample = (sample - shares @ sample) * np.sqrt(shares)[:, None]
    products = sample.T @ sample if sample.shape[1] < len(sample) else sample @ sample.T
    # Kish's effective sample size: a few heavy rows are as noisy as a few rows.
    return _cloud(round(1 / (shares**2).sum()), products)


def cloud_of_distances(distances: Floats) -> Cloud:
    """From a square matrix, by the axes of classical scaling (Torgerson, 1952)."""
    products = -(distances**2)
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    return _cloud(len(distances), products)


def _cloud(rows: int, products: Floats) -> Cloud:
    variances = np.maximum(np.linalg.eigvalsh(products)[::-1], 0)
    return Cloud(rows, variances / (variances.sum() or 1))


def sharpest_elbow(ks: Ints, within: Floats, total: float, cloud: Cloud) -> int | None:
    """The k at which the curve of log W against log k bends most, if the bend is real.

    Without structure W falls as a power of k, a straight line on those axes. The bend at k is how
    far W(k) lies below the previous point's value carried forward at the following slope. It
    depends on those three points alone, so a longer range matters only if it holds a sharper bend.
    """
    if ks[0] > 1:
        ks, within = np.append(1, ks), np.append(total, within)
    exact = ks[within <= 0]
    if len(exact) and 1 < exact[0] <= min(_MOST_POINT_MASSES, cloud.rows / _LEAST_ROWS_PER_MASS):
        return int(exact[0])
    ks, within = ks[within > 0], within[within > 0]
    if len(ks) < 3:
        return None
    steps = np.diff(np.log(ks))
    slopes = -np.diff(np.log(within)) / steps
    bends = (slopes[:-1] - slopes[1:]) * steps[:-1]
    for position in np.argsort(-bends, kind="stable")[:_CANDIDATES]:
        k, share = int(ks[position + 1]), within[position + 1] / total
        if bends[position] > max(bends.max() / 2, 0) and k <= cloud.rows / 2:
            expected = _gaussian_log_shares(k, cloud)
            if np.log(share) < expected.mean() - _DEVIATIONS * expected.std() - _MARGIN:
                return k
    return None


def _gaussian_log_shares(k: int, cloud: Cloud) -> Floats:
    """log(W(k) / W(1)) for Gaussian samples of the data's size and shape."""
    from pdcluster.core import kmeans

    rng = np.random.default_rng(0)
    # k-means gains next to nothing along the minor axes, so their variance stays as it is.
    major = cloud.variances[: min(_MOST_AXES, cloud.rows - 1)]
    shares = np.empty(_REFERENCES)
    for seed in range(_REFERENCES):
        # Given the data's covariance exactly, so that only the shape within it is left to chance.
        noise = rng.standard_normal((cloud.rows, len(major)))
        sample = np.ascontiguousarray(np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(major))
        fit = kmeans.fit(
            sample,
            k,
            nstart=3,
            init="k-means++",
            algorithm="auto",
            iter_max=300,
            tol=0.0,
            weights=None,
            seed=seed,
        )
        shares[seed] = fit.withinss.sum() / fit.totss
    logs: Floats = np.log(shares * major.sum() + cloud.variances[len(major) :].sum())
    return logs


def first_within_one_error(gaps: Floats, errors: Floats) -> int:
    """The position that Tibshirani, Walther and Hastie (2001) choose; else the last."""
    return int(np.append(gaps[:-1] >= gaps[1:] - errors[1:], True).argmax())
