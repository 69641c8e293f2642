"""The best assignment within size limits, as a linear program."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def costs_of(points, centers, weights=None):
    squares = np.square(points[:, None] - centers).sum(axis=2)
    return squares if weights is None else squares * np.asarray(weights)[:, None]


def assert_optimal(costs, labels, least, most):
    """`labels` count from 0."""
    count, k = costs.shape
    sizes = np.bincount(labels, minlength=k)
    assert least <= sizes.min() <= sizes.max() <= most
    costs = costs / (costs.mean() or 1)  # the solver's tolerances are absolute
    by_row = sparse.kron(sparse.eye(count), np.ones((1, k)))
    by_cluster = sparse.kron(np.ones((1, count)), sparse.eye(k))
    program = linprog(
        costs.ravel(),
        A_ub=sparse.vstack([by_cluster, -by_cluster]),
        b_ub=[most] * k + [-least] * k,
        A_eq=by_row,
        b_eq=np.ones(count),
    )
    assert program.success
    assert costs[np.arange(count), labels].sum() <= program.fun * (1 + 1e-9) + 1e-12
