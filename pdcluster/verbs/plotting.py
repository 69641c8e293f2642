"""The verbs that draw. Each imports its picture first, so a missing matplotlib costs no work."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.core.rowsets import PointSet
from pdcluster.core.statistics.components import coordinates, leading_components
from pdcluster.core.statistics.scaling import apply_scaling, fit_scaling
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import wrap
from pdcluster.frames.rows import Rows
from pdcluster.messages import named
from pdcluster.prepare.columns.selection import require_kinds
from pdcluster.prepare.fitting import Prepared, finish, prepare_held
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.measuring import EUCLIDEAN, checked_metric
from pdcluster.prepare.options import ColumnChoice, Missing, Preparation
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.prepare.slabs import Extremes
from pdcluster.results.models.partition import Numbering
from pdcluster.results.trees.cuts import check_one_cut
from pdcluster.results.trees.linkages import linkage_method
from pdcluster.verbs.profiling import describe_clusters, read_numbers
from pdcluster.verbs.reading.inputs import Input
from pdcluster.verbs.reading.labelled import given_labels, given_weights, read_labelled
from pdcluster.verbs.reading.options import with_options
from pdcluster.verbs.trees import exact_tree
from pdcluster.verbs.validating import measure_widths

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGEST_AXIS_TITLE = 60  # letters; about the width of a default figure


@with_options
def plot_scatter(
    frame: Any,
    labels: Any = None,
    x: Hashable = None,
    y: Hashable = None,
    *,
    equal: bool = False,
    legend: bool = True,
    weights: Any = None,
    ax: "Axes | None" = None,
    **options: Unpack[Preparation],
) -> "Axes":
    """Draw the rows in their clusters' colours, and mark the mean of each cluster.

    Above 20,000 rows, dots that would cover each other become one, the darker the more it holds.

    Parameters
    ----------
    labels, weights
        As in `silhouette`. Rows with a null label are grey.
    x, y
        Any two numeric columns, drawn in the frame's own units; `x` alone gives a strip for each
        cluster. By default, the first two principal components of the features.
    equal
        Give a unit the same length on both axes, so that distances look as k-means sees them.
    legend
        List the clusters with their sizes, if there are at most 40.
    ax
        The matplotlib Axes to draw on; by default those of a new figure.

    Examples
    --------
    >>> college = pdcluster.datasets.college()
    >>> fit = college.cluster.kmeans(4, scale=True)
    >>> college.cluster.plot_scatter(fit).get_xlabel()
    'PC1 (32% of variance)'
    >>> college.cluster.plot_scatter(fit, "Expend", "Grad.Rate").figure.savefig("colleges.png")
    """
    from pdcluster.plots.canvas import as_text
    from pdcluster.plots.scatter import draw_scatter

    equal, legend = arguments.flag("equal", equal), arguments.flag("legend", legend)
    if x is None and y is not None:
        raise ValueError(f"y={y!r} needs an x. Name both columns, or x alone, or neither.")
    table = wrap(frame)
    given = given_labels(table, labels)
    all_weights, _ = given_weights(table, given, weights)
    if x is not None:
        given.check_order(table)
        names = [x] if y is None else [x, y]
        points, titles = _read_axes(table, names), names
    else:
        prepared = read_labelled(frame, labels, options, None, None, weights).prepared
        assert prepared is not None
        rows, shown, titles = _components(table, prepared)
        points = np.full((table.height, len(titles)), np.nan)
        points[rows.in_frame(np.arange(len(rows)))] = shown
    codes, naming = given.labelling
    return draw_scatter(
        points,
        codes,
        naming,
        [as_text(title, _LONGEST_AXIS_TITLE) for title in titles],
        weights=all_weights,
        equal=equal,
        legend=legend,
        ax=ax,
    )


def _components(frame: Frame, prepared: Prepared[HeldMatrix]) -> tuple[Rows, Floats, list[Any]]:
    """The rows that can be placed, with or without a label; their places; and the axes' titles."""
    recipe, matrix = prepared.recipe, prepared.matrix
    if matrix.count < frame.height:
        policy = "drop" if recipe.missing == "raise" else recipe.missing
        matrix = recipe.read(frame, policy)
        finish(recipe, prepared.metric, matrix, "drop")
    if recipe.layout.width == 1:
        return matrix.rows, recipe.undone(matrix.points), list(recipe.features)
    shown, shares = leading_components(coordinates(matrix.points, prepared.metric))
    titles = [f"PC{number} ({share:.0%} of variance)" for number, share in enumerate(shares, 1)]
    return matrix.rows, shown, titles


def _read_axes(frame: Frame, names: list[Hashable]) -> Floats:
    positions = [
        frame.positions([name], f"{axis}= names")[0]
        for axis, name in zip("xy", names, strict=False)
    ]
    require_kinds(frame, positions)
    points = read_numbers(frame, positions).points
    if np.isnan(points).any(axis=1).all():
        raise ValueError(f"Every row has a missing value in {named('column', names)}. Draw others.")
    return points


@with_options
def plot_profile(
    frame: Any,
    labels: Any = None,
    stat: Literal["mean", "median"] = "mean",
    *,
    weights: Any = None,
    missing: Missing | None = None,
    ax: "Axes | None" = None,
    **options: Unpack[ColumnChoice],
) -> "Axes":
    """Draw `profile` as a table in the frame's own units, coloured by z-score.

    A cell's z-score is its distance from the column's mean, in the column's standard deviations.
    Of more than 40 columns, the 40 on which the clusters differ most are shown.

    Parameters
    ----------
    labels, weights, missing
        As in `profile`.
    stat
        ``"mean"`` or ``"median"``.
    ax
        As in `plot_scatter`.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> ax = arrests.cluster.plot_profile(arrests.cluster.cutree(3))
    >>> [cell.get_text() for cell in ax.texts[:3]]
    ['11.8', '8.2', '4.3']
    """
    from pdcluster.plots.profile import Line, draw_profile

    stat_name, table = arguments.choice("stat", stat, ("mean", "median")), wrap(frame)
    found = describe_clusters(table, labels, stat_name, weights, missing, options)
    if not found.positions:
        raise ValueError("The frame has no column to draw. Name some in columns=.")
    lines = {}
    if found.numeric:
        means, deviations = _overall_moments(read_numbers(table, found.numeric), found.weights)
        for position, *numbers in zip(
            found.numeric, found.statistics, means, deviations, strict=True
        ):
            lines[position] = Line(table.names[position], *numbers)
    for position, rows in found.typical_rows.items():
        values = table.values(position, np.maximum(rows, 0))
        shown = [None if row < 0 else value for row, value in zip(rows, values, strict=True)]
        lines[position] = Line(table.names[position], shown)
    in_order = [lines[position] for position in found.positions]
    return draw_profile(in_order, found.labelling.naming, found.sizes, stat_name, ax)


def _overall_moments(matrix: HeldMatrix, weights: Floats | None) -> tuple[Floats, Floats]:
    from pdcluster.core.statistics.groups import summarise

    low, high, _ = matrix.extremes
    everyone, weights = (
        np.zeros(matrix.count, np.int64),
        None if weights is None else np.nan_to_num(weights),
    )
    means, deviations = (
        summarise(matrix.points.T, everyone, 1, stat, weights)[:, 0] for stat in ("mean", "std")
    )
    return means, np.where(low < high, deviations, 0)


@with_options
def plot_silhouette(
    frame: Any,
    labels: Any = None,
    metric: str | None = None,
    *,
    p: float | None = None,
    sample: int | None = 20_000,
    weights: Any = None,
    seed: arguments.Seed = 0,
    ax: "Axes | None" = None,
    **options: Unpack[Preparation],
) -> "Axes":
    """Draw each cluster's silhouette widths in falling order, with their means.

    Up to 60 rows are named.

    Parameters
    ----------
    labels, metric, p, weights, seed
        As in `silhouette`.
    sample
        As in `silhouette`; the picture says when it shows a sample. ``None`` measures all rows,
        in time that grows with their square.
    ax
        As in `plot_scatter`.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> arrests.cluster.plot_silhouette(arrests.cluster.cutree(3)).texts[-1].get_text()
    'mean 0.53'
    """
    from pdcluster.plots.silhouette import draw_silhouette

    labelled = read_labelled(frame, labels, options, metric, p, weights)
    chosen, _, widths = measure_widths(labelled, sample, seed)
    rows, (codes, naming), own_weights = labelled.rows, labelled.labelling, labelled.rowset.weights
    return draw_silhouette(
        widths,
        codes[chosen],
        naming,
        np.bincount(codes),
        lambda positions: rows.labels(chosen[positions]),
        ax,
        None if own_weights is None else own_weights[chosen],
    )


@with_options
def plot_heatmap(
    frame: Any,
    k: int | None = None,
    h: float | None = None,
    method: str = "complete",
    metric: str = "euclidean",
    *,
    p: float | None = None,
    z_scores: bool = True,
    numbering: Numbering = "appearance",
    ax: "Axes | None" = None,
    **options: Unpack[Preparation],
) -> "Figure":
    """Draw every value, with the rows and the columns in the order of their trees.

    The rows' tree is that of `hclust`. The columns' tree has the same method, on the Euclidean
    distances between the columns as they are coloured. Beyond 500 rows or columns, neighbours in
    a tree are averaged.

    Parameters
    ----------
    k, h, numbering
        Colour and number the clusters of this cut of the rows' tree.
    method, metric, p
        As in `hclust`, but without Gower's metric.
    z_scores
        Colour each column by its own z-scores. ``False`` colours the frame's values on one scale,
        for columns that share a unit. This does not change the rows' tree; `scale` does.
    ax
        A subplot, which the heat map's several Axes replace; by default a new figure.

    Returns
    -------
    The Figure. Its first new Axes holds the cells.

    Examples
    --------
    >>> figure = pdcluster.datasets.usarrests().cluster.plot_heatmap(k=4, scale=True)
    >>> [name.get_text() for name in figure.axes[0].get_xticklabels()]
    ['UrbanPop', 'Rape', 'Murder', 'Assault']
    """
    from pdcluster.plots.heatmap import draw_heatmap

    if k is not None or h is not None:
        check_one_cut(k, h)
    z_scores = arguments.flag("z_scores", z_scores)
    linkage, measure = linkage_method(method), checked_metric(metric, p)
    if measure.definition.mixed:
        raise ValueError(
            f"A heat map shows numbers only, so metric={metric!r} does not apply. Use metric="
            "'manhattan' with scale='range', or draw the tree with hclust(metric='gower').plot()."
        )
    prepared = prepare_held(EagerOrigin(wrap(frame)), options, measure)
    data, recipe = Input.of(prepared), prepared.recipe
    data.require_two_rows("A heat map")
    tree = exact_tree(data, linkage, measure.title)
    # Z-scores show the columns as they were clustered, with any logarithms.
    cells = prepared.matrix.points.copy() if z_scores else recipe.undone(prepared.matrix.points)
    if z_scores:
        low, high, _ = Extremes.of(cells)
        apply_scaling(cells, *fit_scaling(cells.T, low, high, "standard"))
    column_tree = None
    if cells.shape[1] > 1:
        # A gap says nothing about a column, and so takes its mean.
        columns = np.where(np.isnan(cells), np.nanmean(cells, axis=0), cells).T.copy()
        column_tree = PointSet(columns, EUCLIDEAN).tree(linkage)
    return draw_heatmap(
        cells,
        tree._dendrogram,
        column_tree,
        data.held_rows.labels,
        recipe.layout.titles,
        labels=tree._leaf_numbers(k, h, numbering),
        are_z_scores=z_scores,
        ax=ax,
    )
