"""The cells of a heat map, and the order of its rows and columns."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.errors import RowError
from pdcluster.core.linkage import Dendrogram, leaf_order
from pdcluster.core.rowsets import PointSet
from pdcluster.core.runtime import memory
from pdcluster.core.statistics.components import (
    coordinates,
    filled,
    leading_components,
    standardised,
)
from pdcluster.core.statistics.groups import grouped_rows
from pdcluster.frames.libraries import wrap
from pdcluster.frames.naming import Naming
from pdcluster.messages import named
from pdcluster.plots.heatmap.cells import Cells
from pdcluster.plots.heatmap.sides import Clusters, Side
from pdcluster.plots.lines import as_axis
from pdcluster.prepare.columns.selection import as_list
from pdcluster.prepare.encodings import Codes, level_text
from pdcluster.prepare.fitting import Prepared, prepare_held
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.measuring import EUCLIDEAN
from pdcluster.prepare.options import Options
from pdcluster.prepare.origins import EagerOrigin
from pdcluster.prepare.steps import Log
from pdcluster.results.labels import fit_of
from pdcluster.results.models.facts import CutFacts
from pdcluster.results.recognising import check_same_order
from pdcluster.results.trees.linkages import linkage_method
from pdcluster.results.trees.tree import Tree
from pdcluster.verbs.drawing.annotations import column_strips, row_strips
from pdcluster.verbs.drawing.rows import fitted_row_names, has_shape_metric, with_unlabelled
from pdcluster.verbs.reading.inputs import Input, metric_or_default
from pdcluster.verbs.reading.labelled import given_labels, read_labelled
from pdcluster.verbs.trees import exact_tree

_MOST_ROWS_IN_TREES = 5000  # of one cluster; more are sorted along their first component
_MOST_LEVELS_SHOWN = 20  # of a category under Gower's distance
_YEARS = (1500, 2200)


class Request(NamedTuple):
    """The arguments of `plot_heatmap`."""

    labels: Any
    k: Any
    h: Any
    method: Any
    metric: Any
    p: Any
    z_scores: str | None  # "rows", "columns" or "neither"; None to choose
    row_tree: Any
    column_tree: Any
    row_colors: Any
    column_colors: Any
    numbering: Any
    options: Options


def read_heatmap(frame: Any, asked: Request) -> tuple[Cells, Side, Side]:
    """The cells, the rows and the columns."""
    table, options = wrap(frame), asked.options
    linkage = linkage_method(asked.method or _linkage_of(asked.labels))
    strips, roles = row_strips(table, asked.row_colors)
    if asked.labels is None:
        metric = metric_or_default(asked.metric, asked.p)
        prepared = prepare_held(EagerOrigin(table, roles=roles), options, metric)
        Input.of(prepared).require_two_rows("A heat map")
    else:
        given = given_labels(table, asked.labels)
        if given.fitted is None and roles:
            excluded = [*as_list(options.get("exclude"), table), *(table.names[at] for at in roles)]
            options = {**options, "exclude": excluded}
        if options.get("row_names") is None:
            options = {**options, "row_names": fitted_row_names(table, given)}
        labelled = read_labelled(frame, asked.labels, options, asked.metric, asked.p, False)
        assert labelled.prepared is not None
        prepared = with_unlabelled(table, labelled.prepared, options.get("row_names"))
    _reserve_cells(*prepared.matrix.points.shape)
    cells, titles = _cells(prepared, asked.z_scores)
    rows, metric = prepared.matrix.rows, prepared.metric
    strips = [strip._replace(values=rows.select(strip.values)) for strip in strips]
    # Rows that are coloured by their shapes must be sorted by them too.
    is_by_shape = (
        cells.z_scores == "rows" and metric.definition.scalable and not metric.definition.on_sphere
    )
    points = PointSet(cells.values if is_by_shape else prepared.matrix.points, metric)
    row_side = Side(np.arange(len(rows)), [], rows.labels, strips, is_fixed=True)
    if asked.labels is None:
        row_side = _by_tree(row_side, Input.of(prepared)._replace(rowset=points), linkage, asked)
    else:
        codes, naming = given.labelling
        with rows.naming_faults():
            row_side = _by_labels(
                row_side, points, Clusters(rows.select(codes), naming), linkage, asked.row_tree
            )
    column_side = Side(
        np.arange(len(titles)),
        [],
        lambda positions: [titles[at] for at in positions],
        column_strips(table, titles, asked.column_colors),
        is_fixed=True,
    )
    if isinstance(asked.column_tree, Tree):
        return cells, row_side, _following(column_side, asked.column_tree, "column_tree")
    are_times = _are_times(titles)
    wants_tree = not are_times if asked.column_tree is None else asked.column_tree
    if not wants_tree:
        column_side = column_side._replace(is_time=are_times)
    elif len(titles) > 1:
        tree = _column_tree(cells, prepared, titles, linkage)
        column_side = column_side._replace(
            order=leaf_order(tree), trees=[(0, tree)], is_fixed=False
        )
    return cells, row_side, column_side


def checked_tree(argument: str, tree: object) -> Any:
    if isinstance(tree, Tree | bool | np.bool_):
        return tree
    raise TypeError(
        f"{argument} must be True, False or a Tree from hclust; got {type(tree).__name__}."
    )


def _linkage_of(labels: Any) -> str:
    fit = fit_of(labels)
    facts = None if fit is None else fit.model._parts.groups.facts
    return facts.linkage if isinstance(facts, CutFacts) else "complete"


def _reserve_cells(count: int, width: int) -> None:
    """Before the rows' tree: room for the values to be turned over for the columns' tree."""
    memory.reserve(8 * count * width + 24 * count, "A heat map of", count)


def _cells(prepared: Prepared[HeldMatrix], side: str | None) -> tuple[Cells, list[Hashable]]:
    recipe, definition, points = prepared.recipe, prepared.metric.definition, prepared.matrix.points
    if side is None:
        reads_counts = not definition.scalable and not definition.mixed and not definition.on_sphere
        side = (
            "rows"
            if has_shape_metric(prepared.metric)
            else "neither"
            if reads_counts
            else "columns"
        )
    if side == "neither":
        values, titles = _with_indicators(recipe.undone(points), prepared)
        step = recipe.step(Log)
        return Cells(values, None, step is not None and bool(step.chosen.all())), titles
    # Z-scores show the columns as they were clustered, with any logarithms.
    values, titles = _with_indicators(points, prepared)
    return Cells(standardised(values, side), side), titles


def _with_indicators(
    values: Floats, prepared: Prepared[HeldMatrix]
) -> tuple[Floats, list[Hashable]]:
    """The code that Gower's distance has for a level is no amount, so each level gets a column."""
    layout = prepared.recipe.layout
    if not layout.spans_of(Codes):
        return values, layout.titles
    parts, own_titles = [], layout.titles
    titles: list[Hashable] = []
    for name, encoding, span in layout.spans():
        part = values[:, span]
        if isinstance(encoding, Codes):
            sizes = np.bincount(part[part >= 0].astype(np.int64))
            levels = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_LEVELS_SHOWN])
            levels = levels[1:] if len(levels) == 2 else levels  # the other says the same
            part = np.where(np.isnan(part), np.nan, part == levels)
            titles += [f"{name}={level_text(encoding.levels[level])}" for level in levels]
        else:
            titles += own_titles[span]
        parts.append(part)
    return np.hstack(parts), titles


def _by_tree(side: Side, data: Input, linkage: str, asked: Request) -> Side:
    has_cut = asked.k is not None or asked.h is not None
    if not asked.row_tree and not has_cut:
        return side
    leaves = np.arange(len(side.order))  # the row of each leaf
    if isinstance(tree := asked.row_tree, Tree):
        leaves = _leaves(side, tree, "row_tree")
        if np.array_equal(leaves, side.order):
            check_same_order(tree._fitted, data.fitted, None)
    else:
        tree = exact_tree(data, linkage, "")
    if asked.row_tree:
        order = leaves[leaf_order(tree._dendrogram)]
        side = side._replace(order=order, trees=[(0, tree._dendrogram)], is_fixed=False)
    if (numbers := tree._leaf_numbers(asked.k, asked.h, asked.numbering)) is None:
        return side
    codes = numbers[leaves.argsort()] - 1
    return side._replace(clusters=Clusters(codes[side.order], Naming.numbers(int(numbers.max()))))


def _by_labels(side: Side, points: PointSet, clusters: Clusters, linkage: str, tree: Any) -> Side:
    """Cluster after cluster, each in the order of a tree of its own, and then the other rows."""
    if isinstance(tree, Tree):
        side = _following(side, tree, "row_tree")
    elif tree:
        count = len(clusters.naming)
        rows, bounds = grouped_rows(np.where(clusters.codes < 0, count, clusters.codes), count + 1)
        has_trees, trees = np.diff(bounds).max() <= _MOST_ROWS_IN_TREES, []
        for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
            own = rows[start:stop].copy()
            if len(own) < 2:
                continue
            if has_trees:
                trees.append((start, _tree_of(points, own, linkage)))
                rows[start:stop] = own[leaf_order(trees[-1][1])]
            else:
                rows[start:stop] = own[_along_first_component(points.subset(own))]
        side = side._replace(order=rows, trees=trees, is_fixed=False)
    return side._replace(clusters=clusters._replace(codes=clusters.codes[side.order]))


def _tree_of(points: PointSet, rows: Ints, linkage: str) -> Dendrogram:
    try:
        return points.subset(rows).tree(linkage)
    except RowError as error:
        raise RowError(error.template, *rows[list(error.rows)].tolist()) from None


def _along_first_component(points: PointSet) -> Ints:
    placed = coordinates(points.points, points.metric, points.metric.pairwise).points
    scores = placed if placed.shape[1] == 1 else leading_components(placed).scores
    return np.argsort(scores[:, 0], kind="stable")


def _following(side: Side, tree: Tree[Any, Any], argument: str) -> Side:
    order = _leaves(side, tree, argument)[leaf_order(tree._dendrogram)]
    return side._replace(order=order, trees=[(0, tree._dendrogram)], is_fixed=False)


def _leaves(side: Side, tree: Tree[Any, Any], argument: str) -> Ints:
    """The row or column of each leaf: by name, or by position if the tree has no names."""
    noun, own = argument.removesuffix("_tree"), list(side.name(side.order))
    if tree._preclusters is not None:
        raise ValueError(
            f"The leaves of a tree with precluster= are no {noun}s, so it cannot be {argument}=. "
            "Pass its cut instead, as in plot_heatmap(tree.cutree(5))."
        )
    names = tree._rows.labels(np.arange(len(tree._rows)))
    is_unnamed = tree._rows.index is None and tree._rows.names is None
    if names == own or (is_unnamed and noun == "column" and len(names) == len(own)):
        return side.order
    place_of = {name: place for place, name in enumerate(own)}
    if len(place_of) == len(own) == len(names) and place_of.keys() == set(names):
        return np.array([place_of[name] for name in names])
    known = set(names)
    lacking = [name for name in own if name not in known]
    raise ValueError(
        f"{argument}= has {len(names):,} leaves that do not match the {len(own):,} {noun}s"
        + (f": it lacks {named(noun, lacking)}" if lacking else "")
        + f". Build it on those {noun}s, with the same names."
    )


def _are_times(titles: Sequence[Hashable]) -> bool:
    """Whether the columns are years or dates, in their order."""
    values = as_axis(titles)
    if values is None or not (values[1:] > values[:-1]).all():
        return False
    return bool(values.dtype.kind == "M" or (_YEARS[0] <= values[0] and values[-1] <= _YEARS[1]))


def _column_tree(
    cells: Cells, prepared: Prepared[HeldMatrix], titles: list[Hashable], linkage: str
) -> Dendrogram:
    """Under the rows' metric, on the values as they are coloured, if the metric can take those."""
    metric, values = Metric(prepared.metric.name, prepared.metric.p), cells.values
    definition = metric.definition
    if definition.mixed:
        metric = Metric("manhattan")
    elif definition.column_count is not None:
        metric = EUCLIDEAN
    elif not definition.scalable or cells.are_logged:
        values = prepared.matrix.points
    # A gap says nothing about a column, and so takes its mean.
    columns = np.array(filled(values).T, np.float64, order="C")
    if (is_undefined := metric.undefined_rows(columns)).any():
        # A constant column correlates with none, so it lies equally far from all.
        directions = np.zeros_like(columns)
        directions[~is_undefined] = (
            metric.embed(columns[~is_undefined]) if not is_undefined.all() else 0
        )
        columns, metric = directions, Metric("sqeuclidean")
    try:
        return PointSet(columns, metric).tree(linkage)
    except RowError as error:
        faulty = named("column", [titles[at] for at in error.rows])
        raise ValueError(
            f"The {metric.name} distance is undefined for {faulty}. Leave such columns out, or "
            "pass column_tree=False."
        ) from None
