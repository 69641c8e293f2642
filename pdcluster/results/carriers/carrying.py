"""Making a library's own Series or frame carry a result."""

from functools import cache, partial
from types import ModuleType
from typing import Any

from pdcluster.core.arrays import Ints
from pdcluster.frames.base import Frame
from pdcluster.frames.naming import Naming
from pdcluster.frames.rows import Rows
from pdcluster.results.base import Carrier
from pdcluster.results.carriers import on_pandas
from pdcluster.results.fit import Fit, FittedRows, build_model
from pdcluster.results.labels import KMeansResult, KMedoidsResult, Labels
from pdcluster.results.models.facts import KMeansFacts, SizedKMeansFacts
from pdcluster.results.models.medoids import MedoidFacts, MedoidRows
from pdcluster.results.models.partition import Partition

# Labels keep no copy of the data alive that their model does not need, unless it is this small.
# Then the model can wait until it is asked for, which among thousands of groups is never.
_MOST_VALUES_KEPT = 1 << 16
_LABELS_BY_METHOD = {
    KMeansFacts.kind: KMeansResult,
    SizedKMeansFacts.kind: KMeansResult,
    MedoidFacts.kind: KMedoidsResult,
}


@cache
def _carriers_in(library: str) -> ModuleType:
    if library == "polars":
        from pdcluster.results.carriers import on_polars

        return on_polars
    if library == "pyarrow":
        from pdcluster.results.carriers import on_pyarrow

        return on_pyarrow
    return on_pandas


def carrying(library: type[Frame], result_type: type[Carrier], native: Any, payload: object) -> Any:
    """`native` with the attributes of `result_type`, whose namesake each library's module has."""
    return getattr(_carriers_in(library.library), result_type.__name__)._carry(native, payload)


def labels_for(
    rows: Rows,
    fitted: FittedRows | None,
    partition: Partition,
    codes: Ints | None = None,
    medoids: MedoidRows | None = None,
    naming: Naming | None = None,
) -> Any:
    """The labels of any method, with their fit. `codes` are the rows' own, where leaves are not."""
    groups, naming = partition.groups, naming or Naming.numbers(len(partition.groups.sizes))
    make_model = partial(build_model, rows.library, fitted, partition, naming)
    spread = rows.spread_codes(partition.codes if codes is None else codes)
    fit = Fit.of(rows.library, spread, naming, fitted, make_model, medoids)
    needs_rows = groups.assigner is None or groups.assigner.holds_rows
    if fitted is not None and not needs_rows and fitted.size > _MOST_VALUES_KEPT:
        fit = fit.with_model(make_model())
        fitted.release()
    kind = _LABELS_BY_METHOD.get(groups.facts.kind, Labels)
    return carrying(rows.library, kind, fit.series(rows.index), fit)
