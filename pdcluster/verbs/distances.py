"""`dist`, and the reading of a frame for any verb that takes a metric."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from pdcluster import arguments
from pdcluster.core.arrays import Bools
from pdcluster.frames import wrap
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.frames.features import (
    Features,
    Missing,
    Scale,
    missing_policy,
    prepare,
    scaling_method,
)
from pdcluster.frames.selection import MIXED, Names, Selection, select
from pdcluster.messages import counted
from pdcluster.results.distances import Distances
from pdcluster.verbs.signatures import returns_distances

if TYPE_CHECKING:
    from pdcluster.core.distances.metrics import Metric

_METRICS = (
    *("euclidean", "sqeuclidean", "manhattan", "maximum", "minkowski"),
    *("cosine", "correlation", "gower"),
)
_SCIPY_SPELLINGS = {"cityblock": "manhattan", "chebyshev": "maximum", "chebychev": "maximum"}
# Every other kind is a place on an interval. R's daisy takes two False as no sign of likeness.
_GOWER_KINDS = {Kind.TEXT: "nominal", Kind.CATEGORY: "nominal", Kind.BOOLEAN: "asymmetric"}


def checked_metric(metric: object, p: object) -> "Metric":
    from pdcluster.core.distances.metrics import Metric

    name = arguments.choice("metric", metric, (*_METRICS, *_SCIPY_SPELLINGS))
    if p is None:
        return Metric(_SCIPY_SPELLINGS.get(name, name))
    if name != "minkowski":
        raise ValueError(f"p={p!r} applies to metric='minkowski' only; got metric={metric!r}.")
    if (power := arguments.real_number("p", p)) <= 0:
        raise ValueError(f"p must be above 0; got {p!r}.")
    return Metric(name, power)


def title_of(metric: "Metric") -> str:
    return f"minkowski (p={metric.p:g})" if metric.name == "minkowski" else metric.name


def usable_kinds(metric: "Metric") -> tuple[Kind, ...]:
    return MIXED if metric.name == "gower" else NUMERIC


def prepare_for(
    metric: "Metric",
    frame: Frame,
    selection: Selection,
    scale: object,
    missing: object,
    keep: Bools | None = None,
) -> tuple[Features, "Metric"]:
    """As `prepare`, with the metric told what it needs to know about the columns."""
    if metric.name != "gower":
        return prepare(frame, selection, scale, missing, keep), metric
    scaling_method(scale)  # Gower divides by the range, which undoes any scaling
    policy = missing_policy(missing)
    if policy == "median":
        raise ValueError(
            "missing='median' does not apply to metric='gower', which compares two rows on the "
            "columns that both have. Leave missing= out."
        )
    features = prepare(frame, selection, False, policy if policy == "drop" else None, keep)
    kinds = (_GOWER_KINDS.get(frame.kinds[at], "interval") for at in selection.positions)
    return features, metric.fitted(features.points, tuple(kinds))


def require_two_rows(features: Features, work: str) -> None:
    if len(features.rows) < 2:
        raise ValueError(f"{work} needs at least 2 rows; got {counted(len(features.rows), 'row')}.")


@returns_distances
def dist(
    frame: Any,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
) -> Any:
    """The distance between every two rows, as `Distances`.

    Parameters
    ----------
    metric
        ``euclidean``, ``sqeuclidean``, ``manhattan`` (``cityblock``), ``maximum`` (``chebyshev``),
        ``minkowski``, ``cosine``, ``correlation``, or ``gower``, which also uses the columns that
        are not numeric and allows missing values, as R's ``daisy`` does.
    p
        The power for ``minkowski``; 2 by default.
    columns, exclude, row_names, scale, missing
        As in `kmeans`.

    Examples
    --------
    >>> frame = pd.DataFrame({"age": [20, 30, 40], "pet": ["cat", "cat", "dog"]})
    >>> frame.cluster.dist("gower").to_frame()
          0     1     2
    0  0.00  0.25  1.00
    1  0.25  0.00  0.75
    2  1.00  0.75  0.00
    """
    from pdcluster.core.distances.matrix import condensed

    measure, table = checked_metric(metric, p), wrap(frame)
    selection = select(table, columns, exclude, row_names, kinds=usable_kinds(measure))
    features, measure = prepare_for(measure, table, selection, scale, missing)
    require_two_rows(features, "dist")
    with features.rows.naming_faults():
        return Distances(condensed(features.points, measure), features.rows, title_of(measure))
