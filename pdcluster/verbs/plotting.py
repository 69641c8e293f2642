"""The verbs that draw. Each imports its picture first, so a missing matplotlib costs no work."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats
from pdcluster.core.statistics.scaling import apply_scaling, fit_scaling
from pdcluster.frames import wrap
from pdcluster.frames.base import NUMERIC, Frame, Kind
from pdcluster.frames.features import Missing, Scale, prepare, read_selection, repeat
from pdcluster.frames.matrix import extremes
from pdcluster.frames.selection import Names, Selection, require_kinds, select
from pdcluster.frames.square import refuse_distances_as_data
from pdcluster.messages import named
from pdcluster.results.methods import linkage_method
from pdcluster.results.tree import Tree, check_one_cut
from pdcluster.verbs.distances import checked_metric, require_two_rows
from pdcluster.verbs.explaining import name_in_profile, profile
from pdcluster.verbs.labelled import labelling_of, read_labelled
from pdcluster.verbs.validating import measure_widths

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot_scatter(
    frame: Any,
    labels: Any = None,
    x: Hashable = None,
    y: Hashable = None,
    *,
    equal: bool = False,
    legend: bool = True,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale | None = None,
    missing: Missing | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the rows in their clusters' colours, and mark the mean of each cluster.

    Above 20,000 rows, dots that would cover each other become one, the darker the more it holds.

    Parameters
    ----------
    labels
        As in `silhouette`. Rows with a null label are grey.
    x, y
        Any two numeric columns, drawn in the frame's own units; `x` alone gives a strip for each
        cluster. By default, the first two principal components of the features.
    equal
        Give a unit the same length on both axes, so that distances look as k-means sees them.
    legend
        List the clusters with their sizes, if there are at most 40.
    columns, exclude, row_names, scale, missing
        As in `silhouette`, for the principal components.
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
    from pdcluster.core.statistics.components import leading_components
    from pdcluster.plots.canvas import as_text
    from pdcluster.plots.scatter import draw_scatter

    equal, legend = arguments.flag("equal", equal), arguments.flag("legend", legend)
    if x is None and y is not None:
        raise ValueError(f"y={y!r} needs an x. Name both columns, or x alone, or neither.")
    table = wrap(frame)
    (codes, values, _), _ = labelling_of(table, labels)
    if x is not None:
        names = [x] if y is None else [x, y]
        points, titles = _read_axes(table, names), [as_text(name, 60) for name in names]
    else:
        euclidean = checked_metric("euclidean", None)
        features = read_labelled(
            table, labels, euclidean, columns, exclude, row_names, scale, missing
        ).features
        recipe = features.recipe
        if (codes < 0).any():
            features = repeat(recipe, table, "median" if recipe.missing == "median" else "drop")
        if len(recipe.columns) == 1:
            shown, titles = recipe.unscaled(features.points), [as_text(recipe.columns[0], 60)]
        else:
            shown, shares = leading_components(features.points)
            titles = [f"PC{at} ({share:.0%} of variance)" for at, share in enumerate(shares, 1)]
        points = np.full((table.height, len(titles)), np.nan)
        points[features.rows.in_frame(np.arange(len(shown)))] = shown
    return draw_scatter(points, codes, values, titles, equal=equal, legend=legend, ax=ax)


def _read_axes(frame: Frame, names: list[Hashable]) -> Floats:
    positions = [
        frame.positions([name], f"{axis}= names")[0]
        for axis, name in zip("xy", names, strict=False)
    ]
    require_kinds(frame, positions)
    (points, *_), _ = read_selection(frame, Selection(positions, {}, None, True), "F")
    if np.isnan(points).any(axis=1).all():
        raise ValueError(f"Every row has a missing value in {named('column', names)}. Draw others.")
    return points


def plot_profile(
    frame: Any,
    labels: Any = None,
    stat: Literal["mean", "median"] = "mean",
    *,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    missing: Missing | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw `profile` as a table in the frame's own units, coloured by z-score.

    A cell's z-score is its distance from the column's mean, in the column's standard deviations.
    Of more than 40 columns, the 40 on which the clusters differ most are shown.

    Parameters
    ----------
    labels, columns, exclude, row_names, missing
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

    stat_name: Any = arguments.choice("stat", stat, ("mean", "median"))
    options: dict[str, Any] = {"columns": columns, "exclude": exclude, "row_names": row_names}
    table = wrap(frame)
    summary = wrap(profile(frame, labels, stat_name, missing=missing, **options))
    clusters, at_size = np.arange(summary.height), summary.names.index("size")
    values = summary.values(0, clusters) if summary.index is None else summary.index.tolist()
    own_names = {name_in_profile(table, name): name for name in table.names}
    names = [own_names[name] for name in summary.names[at_size + 1 :]]
    positions = table.positions(names, "The profile has")
    numeric = [at for at in positions if table.kinds[at] in (*NUMERIC, Kind.BOOLEAN)]
    moments = {}
    if numeric:
        (points, low, high, _), _ = read_selection(table, Selection(numeric, {}, None, True), "F")
        means, deviations = fit_scaling(points.T, low, high, "standard")
        moments = dict(
            zip(numeric, zip(means, deviations * (low < high), strict=True), strict=True)
        )
    lines = [
        Line(name, np.asarray(summary.reader(at)(0, summary.height), float), *moments[position])
        if position in moments
        else Line(name, summary.values(at, clusters))
        for at, (name, position) in enumerate(zip(names, positions, strict=True), at_size + 1)
    ]
    return draw_profile(lines, values, np.array(summary.values(at_size, clusters)), stat_name, ax)


def plot_silhouette(
    frame: Any,
    labels: Any = None,
    metric: str = "euclidean",
    *,
    p: float | None = None,
    sample: int | None = 20_000,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale | None = None,
    missing: Missing | None = None,
    seed: int | None = 0,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each cluster's silhouette widths in falling order, with their means.

    Up to 60 rows are named.

    Parameters
    ----------
    labels, metric, p, columns, exclude, row_names, scale, missing, seed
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

    labelled = read_labelled(
        wrap(frame), labels, checked_metric(metric, p), columns, exclude, row_names, scale, missing
    )
    chosen, _, widths = measure_widths(labelled, sample, seed)
    (_, rows, _), codes, values, _ = labelled
    return draw_silhouette(
        widths, codes[chosen], values, np.bincount(codes), lambda at: rows.labels(chosen[at]), ax
    )


def plot_heatmap(
    frame: Any,
    k: int | None = None,
    h: float | None = None,
    method: str = "complete",
    metric: str = "euclidean",
    *,
    p: float | None = None,
    z_scores: bool = True,
    columns: Names = None,
    exclude: Names = None,
    row_names: Hashable = None,
    scale: Scale = False,
    missing: Missing = "raise",
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw every value, with the rows and the columns in the order of their trees.

    The rows' tree is that of `hclust`. The columns' tree has the same method, on the Euclidean
    distances between the columns as they are coloured. Beyond 500 rows or columns, neighbours in
    a tree are averaged.

    Parameters
    ----------
    k, h
        Colour and number the clusters of this cut of the rows' tree.
    method, metric, p, columns, exclude, row_names, scale, missing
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
    from pdcluster.core import linkage
    from pdcluster.plots.heatmap import draw_heatmap

    cut, z_scores = check_one_cut(k, h), arguments.flag("z_scores", z_scores)
    method, measure, table = linkage_method(method), checked_metric(metric, p), wrap(frame)
    if measure.name == "gower":
        raise ValueError(
            "A heat map shows numbers only, so metric='gower' does not apply. Use metric="
            "'manhattan' with scale='range', or draw the tree with hclust(metric='gower').plot()."
        )
    features = prepare(table, select(table, columns, exclude, row_names), scale, missing)
    require_two_rows(features, "A heat map")
    if columns is None:
        refuse_distances_as_data(table, features)
    points, rows, recipe = features
    matrix = recipe.unscaled(points)
    if z_scores:
        apply_scaling(matrix, *fit_scaling(matrix.T, *extremes(matrix.T)[:2], "standard"))
    with rows.naming_faults():
        row_tree = linkage.from_points(points, method, measure)
    labels = column_tree = None
    if cut is not None:
        count = Tree(row_tree, rows, method, measure.name)._count(*cut)
        labels = linkage.cut(row_tree, count) + 1
    if len(recipe.columns) > 1:
        column_tree = linkage.from_points(
            matrix.T.copy(), method, checked_metric("euclidean", None)
        )
    return draw_heatmap(
        matrix,
        row_tree,
        column_tree,
        rows.labels,
        recipe.columns,
        labels=labels,
        are_z_scores=z_scores,
        ax=ax,
    )
