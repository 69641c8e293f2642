"""Record scikit-learn's HDBSCAN: `python -m tests.reference.make_hdbscan_fixture`.

Each case has the labels for the rows as given and for several shuffles of them, which show how
far scikit-learn's own answer rests on ties.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import sklearn
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_moons

FOLDER = Path(__file__).parent
SHUFFLES = 6


def tables():
    rng = np.random.default_rng(0)
    moons = np.vstack([make_moons(560, noise=0.06, random_state=0)[0], rng.uniform(-2, 3, (60, 2))])
    group = rng.integers(5, size=300)
    spreads = rng.uniform(0.3, 1.2, (5, 1))
    blobs = 3 * rng.normal(size=(5, 4))[group] + spreads[group] * rng.normal(size=(300, 4))
    cities = rng.uniform((-60, -180), (70, 180), (6, 2))[rng.integers(6, size=200)]
    places = cities + rng.standard_t(4, size=(200, 2))
    copies = blobs[rng.integers(120, size=300)]
    yield "moons", moons, ["euclidean"]
    yield "blobs", blobs, ["euclidean", "manhattan", "cosine"]
    yield "copies", copies, ["euclidean"]
    yield "places", places, ["haversine"]


def labels_of(points, metric, min_size, min_samples):
    rng, runs = np.random.default_rng(1), []
    values = np.radians(points) if metric == "haversine" else points
    for shuffle in range(SHUFFLES + 1):
        order = rng.permutation(len(points)) if shuffle else np.arange(len(points))
        model = HDBSCAN(min_size, min_samples, metric=metric, copy=True)
        runs.append(model.fit_predict(values[order])[order.argsort()].tolist())
    return runs


def main():
    recorded = {"version": sklearn.__version__, "points": {}, "cases": []}
    for name, exact_points, metrics in tables():
        points = exact_points.round(7)
        recorded["points"][name] = points.tolist()
        for metric in metrics:
            for min_size, min_samples in ((5, 1), (12, 2), (10, 5), (15, 15)):
                case = {"data": name, "metric": metric, "min_size": min_size}
                runs = labels_of(points, metric, min_size, min_samples)
                recorded["cases"].append(case | {"min_samples": min_samples, "runs": runs})
    packed = gzip.compress(json.dumps(recorded, separators=(",", ":")).encode(), mtime=0)
    (FOLDER / "fixtures" / "hdbscan.json.gz").write_bytes(packed)


if __name__ == "__main__":
    main()
