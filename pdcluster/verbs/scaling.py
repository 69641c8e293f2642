"""`scale`."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from pdcluster import arguments
from pdcluster.core.scaling import apply_scaling, fit_scaling
from pdcluster.frames import wrap
from pdcluster.frames.features import Scale, chosen_names, read_selection, scaling_method
from pdcluster.frames.selection import Names, select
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

    Missing values stay missing, and a constant column becomes 0.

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
    table = wrap(frame)
    selection = select(table, columns, exclude, row_names)
    points, low, high, _ = read_selection(table, selection, "F")
    with np.errstate(over="ignore"):
        offset, divisor = fit_scaling(points.T, low, high, method, center)
        overflows = np.isinf(np.maximum(high - offset, offset - low)) | np.isinf(divisor)
    if overflows.any():
        names = chosen_names([table.names[position] for position in selection.positions], overflows)
        raise ValueError(
            f"The values of {named('column', names)} are too far apart to subtract. Divide them by "
            "a constant first."
        )
    apply_scaling(points, offset, divisor)
    return table.replace(selection.positions, points.T)
