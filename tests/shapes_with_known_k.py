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


def _arc(rng, count, spread, span=2 * np.pi, radius=1):
    angles, radii = rng.uniform(0, span, count), rng.normal(radius, spread, count)
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _along(rng, count, spread, *columns):
    """Rows spread evenly along the path through some corners."""
    lengths = np.append(0, np.linalg.norm(np.diff(columns), axis=0).cumsum())
    places = rng.uniform(0, lengths[-1], count)
    return rng.normal(np.column_stack([np.interp(places, lengths, c) for c in columns]), spread)


def _turned(rng, points, width, spread):
    axes = np.linalg.qr(rng.normal(size=(width, width)))[0]
    return rng.normal(points @ axes[: points.shape[1]], spread)


def _shell(rng, count):
    points = rng.normal(size=(count, 3))
    return rng.normal(points / np.linalg.norm(points, axis=1, keepdims=True), 0.03)


def _moons(rng, count):
    upper, lower = np.split(_arc(rng, count, 0.06, np.pi), 2)
    return np.vstack([upper, [1, 0.5] - lower])


_TURNS = np.linspace(0, 11, 200)

# One group each, with a hole or a bay.
CURVED = {
    "ring": lambda rng, count: _arc(rng, count, 0.02),
    "thick ring": lambda rng, count: _arc(rng, count, 0.1),
    "ring in 10 columns": lambda rng, count: _turned(rng, _arc(rng, count, 0), 10, 0.06),
    "half circle": lambda rng, count: _arc(rng, count, 0.03, np.pi),
    "U": lambda rng, count: _along(rng, count, 0.05, [0, 0, 1.5, 1.5], [2, 0, 0, 2]),
    "spiral": lambda rng, count: _along(
        rng, count, 0.25, (3 + _TURNS) * np.cos(_TURNS), (3 + _TURNS) * np.sin(_TURNS)
    ),
    "wave": lambda rng, count: _along(rng, count, 0.1, _TURNS / 2, np.sin(_TURNS)),
    "shell": _shell,
}

# Two groups each, the first half of the rows and the second, which no straight cut parts.
ENTWINED = {
    "rings": lambda rng, count: np.vstack(
        [_arc(rng, count // 2, 0.08, radius=radius) for radius in (1, 4)]
    ),
    "moons": _moons,
}

# One peak each, in rows that repeat.
REPEATING = {
    "five copies": lambda rng, shape: rng.normal(size=shape).repeat(5, axis=0),
    "joined": lambda rng, shape: rng.random(shape).repeat(rng.geometric(0.2, shape[0]), axis=0),
    "copied answers": lambda rng, shape: rng.integers(1, 6, shape).repeat(5, axis=0),
    "uniform answers": lambda rng, shape: rng.integers(1, 6, shape),
    "small counts": lambda rng, shape: rng.poisson(0.7, shape),
    "long-tailed counts": lambda rng, shape: rng.negative_binomial(1, 0.1, shape),
    "rounded": lambda rng, shape: rng.normal(size=shape).round(1),
    "coins": lambda rng, shape: rng.integers(2, size=(shape[0], shape[1] + 1)),
    "rare flags": lambda rng, shape: 1 * (rng.random((shape[0], shape[1] + 2)) < 0.1),
}
