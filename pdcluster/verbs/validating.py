"""`silhouette`."""

from typing import Any, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.prepare.options import Preparation
from pdcluster.verbs.reading.labelled import Labelled, read_labelled
from pdcluster.verbs.reading.signatures import returns_frame

_BYTES_PER_ROW = 56


@returns_frame
def silhouette(
    frame: Any,
    labels: Any = None,
    metric: str | None = None,
    *,
    p: float | None = None,
    sample: int | None = None,
    weights: Any = None,
    seed: arguments.Seed = 0,
    **options: Unpack[Preparation],
) -> Any:
    """How well each row of a frame or of `Distances` sits in its cluster, from -1 to 1.

    Labels that carry a fit bring their own columns, preparation, metric and weights, unless the
    call names others. Memory is linear in the rows, and time quadratic.

    A row's width is (b - a) / max(a, b), where a is its mean distance to its own cluster, and b
    that to the nearest other one. A row alone in its cluster gets 0.

    Parameters
    ----------
    labels
        The result of `kmeans` or `cutree`, a Series (aligned on the index), an array or a column's
        name; by default the ``cluster`` column. Rows with a null label are left out.
    metric, p
        As in `dist`; by default the fit's, or else Euclidean.
    sample
        Use only this many rows, drawn in proportion, and more if that is needed to keep two of
        every cluster. The other rows get a null ``neighbor`` and ``width``.
    weights
        As in `kmeans`, for the mean distances. ``False`` ignores those of the fit.
    seed
        For the sample.

    Returns
    -------
    A frame by row of ``cluster``, ``neighbor`` (the next best cluster) and ``width``.

    Examples
    --------
    >>> pd.DataFrame({"x": [0, 1, 10, 11]}).cluster.silhouette([1, 1, 2, 2]).round(2)
       cluster  neighbor  width
    0        1         2   0.90
    1        1         2   0.89
    2        2         1   0.89
    3        2         1   0.90
    """
    labelled = read_labelled(frame, labels, options, metric, p, weights)
    chosen, neighbors, widths = measure_widths(labelled, sample, seed)
    rows, (codes, naming) = labelled.rows, labelled.labelling
    measured = rows if len(chosen) == len(rows) else rows.subset(chosen)
    results = {
        "cluster": rows.label_series("cluster", codes, naming),
        "neighbor": measured.label_series("neighbor", neighbors, naming),
        "width": measured.series("width", widths),
    }
    return rows.library.table(results, rows.index)


def measure_widths(labelled: Labelled, sample: object, seed: object) -> tuple[Ints, Ints, Floats]:
    """The rows that were measured, the code of each one's neighbour, and its width."""
    from pdcluster.core.statistics.groups import sample_each

    rows, rowset, (codes, naming) = labelled.rows, labelled.rowset, labelled.labelling
    if len(naming) < 2:
        raise ValueError(
            "A silhouette needs at least 2 clusters, but every row has the label "
            f"{naming.labels[0]!r}. Cluster with k of 2 or more."
        )
    # Drawing a sample takes about as much as the three columns of the result and their frame.
    memory.expect(_BYTES_PER_ROW * rows.height, "The silhouette of", rows.height)
    chosen, seed = np.arange(len(rows)), arguments.seed_or_entropy(seed)
    if sample is not None and (size := arguments.whole_number("sample", sample)) < len(rows):
        chosen = sample_each(codes, len(naming), size, np.random.default_rng(seed))
        rows, rowset, codes = rows.subset(chosen), rowset.subset(chosen), codes[chosen]
    with rows.naming_faults():
        return chosen, *rowset.widths(codes, len(naming))
