"""`frame.cluster`: the verbs with their first argument filled in."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from pdcluster.messages import did_you_mean
from pdcluster.verbs import (
    choosing_k,
    distances,
    exemplars,
    explaining,
    hdbscan,
    kmeans,
    kmedoids,
    plotting,
    profiling,
    report,
    rules,
    scaling,
    stability,
    trees,
    validating,
)

# No verb may share its name with an attribute of pd.Series: they are bound on the `cluster` column.
VERBS: dict[str, Callable[..., Any]] = {
    "scale": scaling.scale,
    "dist": distances.dist,
    "hclust": trees.hclust,
    "cutree": trees.cutree,
    "kmeans": kmeans.kmeans,
    "kmedoids": kmedoids.kmedoids,
    "hdbscan": hdbscan.hdbscan,
    "elbow": choosing_k.elbow,
    "gap": choosing_k.gap,
    "silhouette": validating.silhouette,
    "stability": stability.stability,
    "profile": profiling.profile,
    "explain": explaining.explain,
    "rules": rules.rules,
    "exemplars": exemplars.exemplars,
    "report": report.report,
    "plot_heatmap": plotting.plot_heatmap,
    "plot_profile": plotting.plot_profile,
    "plot_scatter": plotting.plot_scatter,
    "plot_silhouette": plotting.plot_silhouette,
}


class Accessor:
    """Cluster analysis of this frame: ``df.cluster.kmeans(4)`` is ``pdcluster.kmeans(df, 4)``."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"df.cluster has no verb {name!r}, and is not a column of that name here."
            + did_you_mean(name, VERBS)
        )

    def __dir__(self) -> list[str]:
        return list(VERBS)

    def __eq__(self, other: object) -> bool:
        """`df.cluster == 1` raises without pdcluster, and must not turn into a silent False."""
        if isinstance(other, int | float | str) or hasattr(other, "dtype"):
            raise AttributeError("df.cluster is not a column here. Use df['cluster'] to get one.")
        return self is other

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<pdcluster verbs: {', '.join(VERBS)}>"


def _as_method(verb: Callable[..., Any]) -> Callable[..., Any]:
    """A real method, which a process pool can pickle together with its frame."""

    @wraps(verb)
    def method(accessor: Accessor, /, *given: Any, **named: Any) -> Any:
        return verb(accessor._frame, *given, **named)

    return method


for _name, _verb in VERBS.items():
    setattr(Accessor, _name, _as_method(_verb))
