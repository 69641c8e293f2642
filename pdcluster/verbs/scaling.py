"""`scale`."""

from contextlib import suppress
from functools import partial
from typing import Any, Literal, Unpack

from pdcluster import arguments
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.messages import named
from pdcluster.prepare.encodings import Indicators, Vectors
from pdcluster.prepare.fitting import fit_steps, read_features, warn_of
from pdcluster.prepare.groups import are_small_and_plain, scaled_groups
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.measuring import EUCLIDEAN
from pdcluster.prepare.options import Options, Scale, Transformation, scaling_method
from pdcluster.prepare.origins import EagerOrigin, LazyOrigin, Origin
from pdcluster.prepare.steps import Step
from pdcluster.verbs.reading.grouped import Grouped
from pdcluster.verbs.reading.signatures import returns_frame


@returns_frame
def scale(
    frame: Any, center: bool = True, scale: Scale = True, **options: Unpack[Transformation]
) -> Any:
    """The same frame with its features standardised, and its other columns untouched.

    Missing values stay missing, and a constant column becomes 0. A polars LazyFrame or a Dask
    DataFrame is read at once, in bounded memory, for its statistics; the result is lazy. Up to
    2,000 rows the values are those of R on x86-64 to the bit, on every platform.

    Parameters
    ----------
    center
        Whether to subtract the mean (the median if robust, the minimum if range).
    scale
        ``True`` divides by the standard deviation with n - 1 (as in R, by the root mean square if
        not centred), ``"robust"`` by the interquartile range (by the standard deviation where that
        is 0), and ``"range"`` by the range.

    Examples
    --------
    >>> pd.DataFrame({"name": ["a", "b", "c"], "x": [10, 20, 30]}).cluster.scale()
      name    x
    0    a -1.0
    1    b  0.0
    2    c  1.0
    """
    asked = {**options, "center": arguments.flag("center", center), "scale": scale}
    scaling_method(scale)
    return _scaled_groups(frame, asked) if isinstance(frame, Grouped) else _scaled(frame, asked)


def _scaled_groups(groups: Grouped, asked: Options) -> list[Any]:
    """Frames that hold the groups in their order. Every column is a feature."""
    origin = EagerOrigin(groups.frame)
    if are_small_and_plain(origin, groups.sizes):
        with suppress(ValueError):  # the group at fault raises it again, with its own rows
            matrix = scaled_groups(origin, groups.sizes, asked)
            return [_replaced(groups.frame, list(range(matrix.layout.width)), matrix)]
    return groups.map(lambda frame: _scaled(frame, asked))


def _scaled(frame: Any, asked: Options) -> Any:
    source = lazy_source(frame)
    origin: Origin
    if source is None:
        table = wrap(frame)
        origin = EagerOrigin(table, order=_order_for(table))
    else:
        origin = LazyOrigin(source, asked, "never")
    selection, matrix, notes = read_features(origin, asked, EUCLIDEAN)
    if matrix.layout.spans_of(Indicators):
        names = [name for name, each, _ in matrix.layout.spans() if isinstance(each, Indicators)]
        raise TypeError(
            f"scale keeps the frame's columns, and {named('column', names)} would become one for "
            "each level. Name categories in columns= of the verb that clusters, with scale=True."
        )
    steps = fit_steps(matrix, asked)
    warn_of(notes)
    if source is not None:
        return source.transformed(selection.names, partial(_scaled_batch, matrix.layout, steps))
    assert isinstance(matrix, HeldMatrix)
    return _replaced(origin.preview, selection.positions, matrix)


def _order_for(frame: Frame) -> Literal["C", "F"]:
    """NumPy is quick only along the longer axis."""
    return "F" if frame.height >= len(frame.names) else "C"


def _scaled_batch(layout: Layout, steps: tuple[Step, ...], batch: Frame) -> Any:
    positions = batch.positions(layout.features, "Scaling uses")
    matrix = HeldMatrix(batch, positions, layout, order=_order_for(batch))
    for step in steps:
        matrix.apply(step.apply)
    return _replaced(batch, positions, matrix)


def _replaced(frame: Frame, positions: list[int], matrix: HeldMatrix) -> Any:
    points = matrix.points
    if not matrix.layout.spans_of(Vectors):
        return frame.replace(positions, points.T)
    columns = [
        frame.vectors(points[:, span]) if isinstance(encoding, Vectors) else points[:, span.start]
        for _, encoding, span in matrix.layout.spans()
    ]
    return frame.replace(positions, columns)
