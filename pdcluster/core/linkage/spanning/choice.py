"""The minimum spanning tree of rows, by the algorithm that suits them."""

from pdcluster.core.distances.formulas import SQUARES, SUMS_OF_SQUARES
from pdcluster.core.distances.space import Space, suits_kd_tree
from pdcluster.core.kdtree.pruning import prunes_well
from pdcluster.core.linkage.criterion import CLOSEST_ROWS, reported_heights
from pdcluster.core.linkage.edges import Edges
from pdcluster.core.linkage.spanning import boruvka, listed, prim
from pdcluster.core.runtime.progress import Progress


def spanning_tree(space: Space, progress: Progress) -> Edges:
    """The edges in no order, with their lengths under the metric. The panels are not read."""
    if not suits_kd_tree(space):
        return prim.spanning_edges(space, progress)
    if space.formula not in SUMS_OF_SQUARES:
        return boruvka.spanning_edges(space.points, space.formula, progress)
    if prunes_well(space.points):
        pairs, squares = boruvka.spanning_edges(space.points, SQUARES, progress)
    else:
        pairs, squares = listed.spanning_edges(space.points, progress)
    return Edges(pairs, reported_heights(squares, CLOSEST_ROWS, space.formula))
