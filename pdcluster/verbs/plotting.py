"""The verbs that draw. Each imports its picture first, so a missing matplotlib costs no work."""

from collections.abc import Hashable
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

import numpy as np

from pdcluster import arguments
from pdcluster.frames.libraries import wrap
from pdcluster.prepare.options import ColumnChoice, Missing, Preparation
from pdcluster.results.models.partition import Numbering
from pdcluster.results.trees.cuts import check_one_cut
from pdcluster.verbs.reading.labelled import read_labelled
from pdcluster.verbs.reading.options import with_options
from pdcluster.verbs.validating import measure_widths

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

    from pdcluster.results.trees.tree import Tree

ZScores: TypeAlias = Literal["columns", "rows"] | bool


@with_options
def plot_scatter(
    frame: Any,
    labels: Any = None,
    x: Hashable = None,
    y: Hashable = None,
    *,
    names: Any = None,
    hulls: bool = False,
    zoom: bool = True,
    equal: bool = False,
    legend: bool = True,
    weights: Any = None,
    ax: "Axes | Figure | None" = None,
    **options: Unpack[Preparation],
) -> "Axes":
    """Draw the rows in their clusters' colours, with a cross on the mean of each cluster.

    Rows on one spot become a disc that counts them. Above 20,000 spots, dots that would cover each
    other become one, the darker the more it holds. Above 100,000 rows, a sample of that many gives
    the directions of the components. Under Gower's distance they are those of the columns scaled
    by their ranges, with an indicator for each level. A note counts the rows with missing values,
    and the names that had no room.

    Parameters
    ----------
    labels, weights
        As in `silhouette`. Rows with a null label are grey.
    x, y
        Any two columns, drawn in the frame's own units; `x` alone gives a strip for each cluster.
        By default the features, or their first two principal components if there are more than
        two. A column in ``log=`` gets a log scale.
    names
        Write the rows' names beside their dots: by default, if there are up to 60 rows and they
        have names. It takes ``True``, ``False``, a list of the rows to name, or the names
        themselves, as a column's name or a Series in which a missing value names nothing. At most
        500 rows can be named.
    hulls
        Outline each cluster by its convex hull.
    zoom
        Where a few outliers would squash the other rows, draw them as arrows at the edge, and count
        them in a note. ``False`` stretches the axes to every row.
    equal
        Give a unit the same length on both axes, so that distances look as k-means sees them.
    legend
        List the clusters with their sizes, if there are at most 40 and the list has room.
    ax
        The matplotlib Axes to draw on, or an empty Figure, which keeps its width and gets the
        height that the picture needs. By default a new figure.

    Examples
    --------
    >>> college = pdcluster.datasets.college()
    >>> fit = college.cluster.kmeans(4, scale=True)
    >>> college.cluster.plot_scatter(fit, hulls=True).get_xlabel()
    'PC1 (32% of variance)'
    >>> ax = college.cluster.plot_scatter(fit, "Expend", "Grad.Rate", names=["Yale University"])
    """
    from pdcluster.plots.scatter.picture import draw_scatter
    from pdcluster.verbs.drawing.scatter import read_scene

    flags = {"hulls": hulls, "zoom": zoom, "equal": equal, "legend": legend}
    flags = {name: arguments.flag(name, value) for name, value in flags.items()}
    if x is None and y is not None:
        raise ValueError(f"y={y!r} needs an x. Name both columns, or x alone, or neither.")
    axes = [name for name in (x, y) if name is not None]
    return draw_scatter(read_scene(frame, labels, axes, names, weights, options), **flags, ax=ax)


@with_options
def plot_profile(
    frame: Any,
    labels: Any = None,
    stat: Literal["mean", "median"] = "mean",
    *,
    kind: Literal["table", "lines"] = "table",
    rank: bool = True,
    z_scores: ZScores | None = None,
    weights: Any = None,
    missing: Missing | None = None,
    ax: "Axes | Figure | None" = None,
    **options: Unpack[ColumnChoice],
) -> "Axes":
    """Draw what sets the clusters apart: a table in the frame's own units, or a line for each.

    The table has a row for each column, or for each level of a category with its share. Ordered
    categories show their median. The columns are those of `explain`, and a cell's colour is its
    effect there: its distance from the value for all rows, in standard deviations. If all clusters
    have one median answer, the share from some level up is shown. Missing values get a row of
    their own where a cluster has more of them.

    Parameters
    ----------
    labels, weights, missing
        As in `profile`.
    stat
        ``"mean"`` or ``"median"``.
    kind
        ``"lines"`` runs along the numeric columns in their order, as for a time series, with a band
        for the middle half of each cluster's rows.
    rank
        Put first the table's rows on which the clusters differ most, and leave out those on which
        they do not. ``False`` keeps them, in the frame's order. Either way, 40 at most are shown.
    z_scores
        For lines: standardise the ``"columns"`` or the ``"rows"`` first, or neither (``False``). By
        default the rows for a fit under a correlation metric, and otherwise the columns if they
        seem to have different units.
    ax
        As in `plot_scatter`.

    Examples
    --------
    >>> arrests = pdcluster.datasets.usarrests()
    >>> ax = arrests.cluster.plot_profile(arrests.cluster.cutree(3))
    >>> ax.get_yticklabels()[0].get_text(), [cell.get_text() for cell in ax.texts[:4]]
    ('Assault', ['273', '173', '88', '171'])
    """
    from pdcluster.plots.lines import draw_lines
    from pdcluster.plots.profile import draw_profile
    from pdcluster.verbs.drawing.lines import read_lines
    from pdcluster.verbs.drawing.profile import read_table

    stat_name, rank = (
        arguments.choice("stat", stat, ("mean", "median")),
        arguments.flag("rank", rank),
    )
    if arguments.choice("kind", kind, ("table", "lines")) == "lines":
        side = None if z_scores is None else _standardised_side(z_scores)
        return draw_lines(
            read_lines(wrap(frame), labels, stat_name, side, weights, missing, options), ax
        )
    if z_scores is not None:
        raise ValueError(
            f"z_scores={z_scores!r} applies to kind='lines'. The table is in the frame's units."
        )
    return draw_profile(
        read_table(wrap(frame), labels, stat_name, rank, weights, missing, options), ax
    )


def _standardised_side(z_scores: object) -> str:
    if isinstance(z_scores, bool | np.bool_):
        return "columns" if z_scores else "neither"
    return arguments.choice("z_scores, unless True or False,", z_scores, ("columns", "rows"))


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
    ax: "Axes | Figure | None" = None,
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
    k: Any = None,
    h: float | None = None,
    method: str | None = None,
    metric: str | None = None,
    *,
    p: float | None = None,
    z_scores: ZScores | None = None,
    row_tree: "bool | Tree[Any, Any]" = True,
    column_tree: "bool | Tree[Any, Any] | None" = None,
    row_colors: Any = None,
    column_colors: Any = None,
    cmap: "str | Colormap | None" = None,
    numbering: Numbering = "appearance",
    ax: "Axes | Figure | None" = None,
    **options: Unpack[Preparation],
) -> "Figure":
    """Draw every value, with the rows and the columns in the order of their trees.

    The rows' tree is that of `hclust`. The columns' tree has the same method and metric, on the
    values as they are coloured. Beyond 500 rows or columns, neighbours are averaged. Under Gower's
    distance each level of a category gets a column, and the columns' metric is Manhattan. The
    colour bar ends in a point where values lie beyond it: z-scores beyond 3, or the outer 1% where
    those would take half the scale.

    Parameters
    ----------
    k, h, numbering
        Colour and number the clusters of this cut of the rows' tree. In place of `k`, labels as in
        `silhouette` group the rows by cluster, each under a tree of its own.
    method, metric, p
        As in `hclust`: by default complete linkage and Euclidean distance, or those of the labels.
    z_scores
        Colour the z-scores of the ``"columns"`` (or ``True``), those of the ``"rows"``, on which
        the rows' tree is then built too, or the values themselves (``False``). By default columns;
        but rows under a correlation metric, and the values under Jaccard's and Bray-Curtis.
    row_tree, column_tree
        ``False`` keeps the frame's order, and a `Tree` gives its own. By default, columns that are
        named by rising years or dates keep their order.
    row_colors
        What is known about the rows, as strips with legends: the names of columns, which are then
        no features; labels, a Series or an array; or a frame or a dict of several. Whole numbers
        with up to 12 values are levels, other numbers and dates get a ramp, and codes such as
        ``"#1b9e77"`` are the colours themselves.
    column_colors
        The same for the columns, matched by their names: a Series, a dict, a frame whose index or
        one of whose columns holds the names, or a level of the columns. A list goes by position.
    cmap
        A matplotlib colour map or its name. By default blue to red around 0, or viridis for values
        of one sign.
    ax
        A subplot, which the heat map replaces, or an empty Figure, as in `plot_scatter`.

    Returns
    -------
    The Figure. Its first new Axes holds the cells.

    Examples
    --------
    >>> figure = pdcluster.datasets.usarrests().cluster.plot_heatmap(k=4, scale=True)
    >>> [name.get_text() for name in figure.axes[0].get_xticklabels()]
    ['UrbanPop', 'Rape', 'Murder', 'Assault']
    >>> genes, tissue = pdcluster.datasets.tissues()
    >>> figure = genes.cluster.plot_heatmap(z_scores="rows", column_colors=tissue)
    """
    from pdcluster.plots.heatmap.cells import checked_colors
    from pdcluster.plots.heatmap.picture import draw_heatmap
    from pdcluster.verbs.drawing.heatmap import Request, checked_tree, read_heatmap

    labels = None
    if k is not None and not isinstance(k, Real) and not _lists_cuts(frame, k):
        labels, k = k, None
        if h is not None:
            raise ValueError(f"Labels need no cut, so h={h!r} does not apply. Leave out either.")
    elif k is not None or h is not None:
        check_one_cut(k, h)
    colors = checked_colors(cmap)
    asked = Request(
        labels=labels,
        k=k,
        h=h,
        method=method,
        metric=metric,
        p=p,
        z_scores=None if z_scores is None else _standardised_side(z_scores),
        row_tree=checked_tree("row_tree", row_tree),
        column_tree=None if column_tree is None else checked_tree("column_tree", column_tree),
        row_colors=row_colors,
        column_colors=column_colors,
        numbering=numbering,
        options=options,
    )
    return draw_heatmap(*read_heatmap(frame, asked), colors, ax)


def _lists_cuts(frame: Any, k: object) -> bool:
    """A few numbers of clusters, as `cutree` takes them, are not a label for each row."""
    return isinstance(k, list | range) and len(k) != wrap(frame).height
