"""From the content of an older format to that of the next."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """It held k-means on plain numbers, with medians and scaling as its only steps."""
    steps = []
    if old["medians"] is not None:
        steps.append({"kind": "fill", "values": old["medians"]})
    if old["scaling"] is not None:
        scaling = {"method": old["scaling"], "offset": old["offset"], "divisor": old["divisor"]}
        steps.append({"kind": "scale", **scaling})
    clusters = range(len(old["sizes"]))
    is_weighted = _was_weighted(old)
    facts = ("withinss", "totss", "iterations", "converged", "algorithm")
    return {
        "library": old["library"],
        "recipe": {
            "layout": {"features": old["columns"], "encodings": [None] * len(old["columns"])},
            "steps": steps,
            **{name: old[name] for name in ("left_out", "missing", "low", "high")},
        },
        "metric": {"name": "euclidean"},
        "baseline": {},
        "groups": {
            "facts": {"kind": "kmeans", **{name: old[name] for name in facts}},
            "assigner": {
                "kind": "nearest centre",
                "sites": old["centers"],
                "cluster_of_site": list(clusters),
            },
            **{name: old[name] for name in ("sizes", "centers", "radii")},
            "census": None if is_weighted else {"masses": old["sizes"], "squares": old["withinss"]},
        },
        "naming": {"labels": [cluster + 1 for cluster in clusters]},
        "is_weighted": is_weighted,
    }


def _was_weighted(old: dict[str, Any]) -> bool:
    """The file does not say. But only unweighted do its sizes and centres give its `totss`."""
    sizes, centers = np.array(old["sizes"], float), np.array(old["centers"], float)
    overall = np.average(centers, axis=0, weights=sizes)
    between = (sizes * np.square(centers - overall).sum(axis=1)).sum()
    return not math.isclose(between + sum(old["withinss"]), old["totss"], rel_tol=1e-6)


MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_version_1}
