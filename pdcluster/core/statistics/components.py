"""Principal components, for looking at many columns in two."""

import numpy as np

from pdcluster.core.arrays import Floats


def leading_components(points: Floats) -> tuple[Floats, Floats]:
    """Scores (n, 2) on the first two components, and each one's share of the variance.

    `points` (n, d), with d at least 2, are centred in place. A component points the way of its
    largest loading, so that a picture does not flip from one machine to the next.
    """
    points -= points[0].copy()  # so that a large offset costs the means no digits
    points -= points.mean(axis=0)
    if len(points) >= points.shape[1]:
        axes = np.linalg.eigh(points.T @ points).eigenvectors[:, :-3:-1]
    else:
        axes = np.zeros((points.shape[1], 2))
        axes[:, : len(points)] = np.linalg.svd(points, full_matrices=False).Vh[:2].T
    scores = points @ (axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]]))
    variances = np.einsum("ij,ij->j", scores, scores)
    shares = variances / (np.vdot(points, points) or 1)
    # Rounding noise would be stretched over a whole axis, and look like structure.
    scores[:, shares < 1e-24] = 0
    return scores, shares
