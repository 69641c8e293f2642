"""Generated rows with one peak, and with a known number of separate clusters."""

import numpy as np


def _one_factor(rng, shape):
    return 0.7 * rng.normal(size=shape) + 0.7 * rng.normal(size=(shape[0], 1))


NOISE = {
    "uniform": lambda rng, shape: rng.random(shape),
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(size=shape),
    "exponential": lambda rng, shape: rng.exponential(size=shape),
    "student": lambda rng, shape: rng.standard_t(3, shape),
    "pareto": lambda rng, shape: rng.pareto(1.5, shape),
    "correlated": lambda rng, shape: rng.normal(size=shape) @ rng.normal(size=(shape[1],) * 2),
    "sheared box": lambda rng, shape: rng.random(shape) @ rng.normal(size=(shape[1],) * 2),
    "correlated and skewed": lambda rng, shape: np.exp(_one_factor(rng, shape)),
    "answers": lambda rng, shape: np.clip(np.round(3 + _one_factor(rng, shape)), 1, 5),
    "logs of counts": lambda rng, shape: np.log1p(rng.poisson(4, shape)),
}

# Each has a standard deviation of about 1.
CLUSTERS = {
    "gaussian": NOISE["gaussian"],
    "flat": lambda rng, shape: rng.uniform(-1.7, 1.7, shape),
    "skewed": lambda rng, shape: (rng.gamma(3, size=shape) - 3) / 1.7,
    "heavy-tailed": lambda rng, shape: 0.8 * rng.standard_t(5, shape),
    "stretched": lambda rng, shape: rng.normal(size=shape) * rng.uniform(0.3, 1.3, shape[1]),
}


def clusters(rng, k, width, apart=8.0, shape="gaussian", sizes=(25, 250)):
    """Spreads differ threefold, and two centres lie at least `apart` of their mean spread apart."""
    spreads = rng.uniform(0.5, 1.5, k)
    counts = np.exp(rng.uniform(*np.log(sizes), k)).astype(int)
    centers, side = np.empty((0, width)), apart / 2
    while (placed := len(centers)) < k:
        center = rng.uniform(0, side, width)
        least = apart * (spreads[:placed] + spreads[placed]) / 2
        if (np.linalg.norm(centers - center, axis=1) >= least).all():
            centers = np.vstack([centers, center])
        else:
            side *= 1.01
    draw = CLUSTERS[shape]
    parts = zip(centers, spreads, counts, strict=True)
    return np.vstack([mean + spread * draw(rng, (count, width)) for mean, spread, count in parts])
