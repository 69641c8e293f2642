"""`dist`."""

from typing import Any, Unpack

from pdcluster.frames.libraries import wrap
from pdcluster.prepare.fitting import prepare_held
from pdcluster.prepare.measuring import checked_metric
from pdcluster.prepare.options import Preparation
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.results.distances import Distances
from pdcluster.verbs.reading.inputs import Input
from pdcluster.verbs.reading.signatures import returns_distances


@returns_distances
def dist(
    frame: Any, metric: str = "euclidean", *, p: float | None = None, **options: Unpack[Preparation]
) -> Any:
    """The distance between every two rows, as `Distances`.

    Parameters
    ----------
    metric
        ``euclidean`` (``l2``), ``sqeuclidean``, ``manhattan`` (``cityblock``, ``l1``), ``maximum``
        (``chebyshev``), ``minkowski``, ``canberra``, ``cosine``, ``correlation``, ``spearman``,
        ``jaccard`` (``binary``), ``braycurtis``, ``haversine`` (kilometres, from latitude and
        longitude in degrees), or ``gower``, which also uses the columns that are not numeric and
        allows missing values, as R's ``daisy`` does. Two rows of zeros are at distance 0 under
        ``canberra``, ``jaccard`` and ``braycurtis``. With `column_weights`, ``maximum`` is the
        largest weighted difference.
    p
        The power for ``minkowski``; 2 by default.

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

    measure = checked_metric(metric, p)
    prepared = prepare_held(EagerOrigin(wrap(frame)), options, measure)
    data, rows = Input.of(prepared), prepared.matrix.rows
    data.require_two_rows("dist")
    with rows.naming_faults():
        distances = condensed(prepared.matrix.points, prepared.metric)
    return Distances(distances, rows, measure.title, data.fitted)
