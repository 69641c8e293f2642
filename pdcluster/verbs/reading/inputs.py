"""From a verb's first argument, a frame of any kind or `Distances`, to rows that a method takes."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from pdcluster.arguments import is_several
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import RowSet
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import lazy_source, wrap, wrap_column
from pdcluster.frames.per_row import checked_weights, matched, weights_in
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted
from pdcluster.methods.base import Method
from pdcluster.prepare.fitting import Prepared, prepare
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.measuring import EUCLIDEAN, checked_metric
from pdcluster.prepare.options import Options, missing_policy
from pdcluster.prepare.origins import EagerOrigin, LazyOrigin
from pdcluster.results.distances import Distances
from pdcluster.results.fit import FittedRows, rows_of


class Input(NamedTuple):
    library: type[Frame]
    rowset: RowSet
    rows: Rows | None  # None if they are streamed
    fitted: FittedRows | None  # None for ready-made distances

    @classmethod
    def of(cls, prepared: Prepared[Matrix]) -> "Input":
        matrix = prepared.matrix
        rows = matrix.rows if isinstance(matrix, HeldMatrix) else None
        return cls(matrix.library, rows_of(prepared), rows, FittedRows(prepared))

    @property
    def held_rows(self) -> Rows:
        assert self.rows is not None
        return self.rows

    def naming_faults(self) -> AbstractContextManager[None]:
        return nullcontext() if self.rows is None else self.rows.naming_faults()

    def require_two_rows(self, work: str) -> None:
        if len(self.rowset) < 2:
            raise ValueError(
                f"{work} needs at least 2 rows; got {counted(len(self.rowset), 'row')}."
            )


def metric_or_default(metric: object, p: object) -> Metric:
    return EUCLIDEAN if metric is None and p is None else checked_metric(metric or "euclidean", p)


def from_distances(distances: Distances[Any, Any], **given: object) -> Input:
    """`given` are the verb's arguments that only a frame can follow."""
    for name, value in given.items():
        if value is not None:
            raise TypeError(
                f"{name}= does not apply to distances, which are measured already. Pass it to "
                "dist, or call the verb on the frame."
            )
    rows = distances._rows
    return Input(rows.library, distances._set, rows, distances._fitted)


def with_weights(distances: RowSet, rows: Rows, weights: Any) -> RowSet:
    if not is_several(weights):
        raise TypeError(
            f"Distances have no columns, so weights must be a Series or an array; got {weights!r}."
        )
    values = weights_in(matched(rows, "weights", wrap_column("weights", weights)))
    return replace(distances, weights=checked_weights(values, rows))  # type: ignore[type-var]


def read_for(
    method: Method,
    frame: Any,
    options: Options,
    metric: object = None,
    p: object = None,
    *,
    weights: Any = None,
    k: int | None = None,
    seed: int = 0,
    advice: str = "",
) -> Input:
    """A lazy frame is taken only if `k` is given: the most centres that will be looked for.

    `advice` is as in `LazyOrigin`.
    """
    if weights is not None and not method.takes_weights:
        raise ValueError("This method takes no weights. Leave out weights=.")
    if isinstance(frame, Distances) and method.takes_distances:
        data = from_distances(frame, metric=metric, p=p, **options)
        if weights is None:
            return data
        return data._replace(rowset=with_weights(data.rowset, data.held_rows, weights))
    measure = metric_or_default(metric, p)
    method.check(measure, missing_policy(options.get("missing")))
    if k is not None and (source := lazy_source(frame)) is not None:
        collects: Any = "if it fits" if method.takes_streams else "always"
        lazy = LazyOrigin(source, options, collects, weights, k, seed, advice)
        return Input.of(prepare(lazy, options, measure))
    # Only k-means reads float32 as it is, and any step would widen it at once.
    is_plain = not options.get("scale") and options.get("log") is None
    eager = EagerOrigin(wrap(frame), weights, keeps_float32=method.takes_float32 and is_plain)
    return Input.of(prepare(eager, options, measure))
