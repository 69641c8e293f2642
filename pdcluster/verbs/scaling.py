"""`scale`."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.core.statistics.scaling import apply_scaling, fit_scaling, scaling_from
from pdcluster.frames import lazy_source, wrap
from pdcluster.frames.features import Scale, read_selection, scaling_method
from pdcluster.frames.matrix import chosen_names
from pdcluster.frames.reading import choose_columns
from pdcluster.frames.selection import Names, select
from pdcluster.frames.streamed import column_statistics
from pdcluster.messages import named
from pdcluster.verbs.signatures import returns_frame


@returns_frame
def scale(
    frame: Any,
    center: bool = True,
    scale: Scale = True,
    *,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
) -> Any:
    """The same frame with its features standardised, and its other columns untouched.

    Missing values stay missing, and a constant column becomes 0. A polars LazyFrame or a Dask
    DataFrame is read at once, in bounded memory, for its statistics; the result is lazy.

    Parameters
    ----------
    center
        Whether to subtract the mean (the median if robust, the minimum if range).
    scale
        ``True`` divides by the standard deviation with n - 1 (as in R, by the root mean square if
        not centred), ``"robust"`` by the interquartile range (by the standard deviation where that
        is 0), and ``"range"`` by the range.
    columns, exclude
        The features, and columns that are none. By default, every real-numeric column except
        ``cluster`` and a saved index.
    row_names
        A column that names the rows. It is not a feature.

    Examples
    --------
    >>> pd.DataFrame({"name": ["a", "b", "c"], "x": [10, 20, 30]}).cluster.scale()
      name    x
    0    a -1.0
    1    b  0.0
    2    c  1.0
    """
    center, method = arguments.flag("center", center), scaling_method(scale)
    if (source := lazy_source(frame)) is not None:
        reading = choose_columns(source, columns, exclude, row_names)
        statistics, low, high = column_statistics(reading)
        with np.errstate(over="ignore"):
            offset, divisor = scaling_from(statistics, low, high, method, center)
            _refuse_overflow(reading.names, low, high, offset, divisor)
        return source.scaled(reading.names, offset, divisor)
    table = wrap(frame)
    selection = select(table, columns, exclude, row_names)
    (points, low, high, _), _ = read_selection(table, selection, "F")
    with np.errstate(over="ignore"):
        offset, divisor = fit_scaling(points.T, low, high, method, center)
        names = [table.names[position] for position in selection.positions]
        _refuse_overflow(names, low, high, offset, divisor)
    apply_scaling(points, offset, divisor)
    return table.replace(selection.positions, points.T)


def _refuse_overflow(
    names: Sequence[Hashable], low: Floats, high: Floats, offset: Floats, divisor: Floats
) -> None:
    if (overflows := np.isinf(np.maximum(high - offset, offset - low)) | np.isinf(divisor)).any():
        raise ValueError(
            f"The values of {named('column', chosen_names(names, overflows))} are too far apart to "
            "subtract. Divide them by a constant first."
        )
