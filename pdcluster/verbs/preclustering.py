"""`hclust(precluster=m)`: a size-weighted tree on m k-means centres."""

from functools import partial
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np

from pdcluster.core.blocks import BlockedRows, fold_of, joined, sample_size, sampled, sampling_share
from pdcluster.frames.base import Frame
from pdcluster.frames.features import Features
from pdcluster.frames.rows import Rows
from pdcluster.frames.source import Source
from pdcluster.frames.streamed import Stream
from pdcluster.results.leaves import Leaves
from pdcluster.results.tree import Tree
from pdcluster.verbs.distances import title_of

if TYPE_CHECKING:
    from pdcluster.core.distances.metrics import Metric

_INSTEAD = {
    "cosine": "Divide each row by its length and use the Euclidean metric",
    "correlation": "Standardise each row and use the Euclidean metric",
    "gower": "Build the tree on a sample of the rows",
}


def require_compatible_metric(metric: "Metric") -> None:
    if metric.name in _INSTEAD:
        raise ValueError(
            f"precluster= groups rows by k-means, which does not follow metric={metric.name!r}. "
            f"{_INSTEAD[metric.name]}, or leave precluster= out."
        )


def leaves_in_memory(features: Features, most: int, seed: int) -> Leaves:
    from pdcluster.core.kmeans import nearest
    from pdcluster.core.kmeans.streamed.precluster import precluster

    points, rows, recipe = features
    fold = fold_of(points, rows.in_frame(np.arange(len(rows))))
    share = sampling_share(sample_size(points.shape[1], most), rows.height, len(rows))
    sample = joined(fold(partial(sampled, share, seed), add))
    extremes = recipe.scaled(recipe.low), recipe.scaled(recipe.high)
    cells = precluster(BlockedRows(fold, len(rows), sample, *extremes), most, seed)
    leaf_of_row = cells.cell_of_site[nearest(points, cells.sites, with_squares=False)[0]]
    return Leaves(cells, recipe, rows.height, (rows, leaf_of_row))


def lazy_leaves(source: Source, stream: Stream, most: int, seed: int) -> Leaves:
    from pdcluster.core.kmeans.streamed.precluster import precluster

    return Leaves(precluster(stream.fitted, most, seed), stream.recipe, stream.height, source)


def tree_on(leaves: Leaves, library: type[Frame], method: str, metric: "Metric") -> Tree[Any, Any]:
    from pdcluster.core import linkage

    means, sizes = leaves.cells.means, leaves.cells.sizes
    if len(means) < 2:
        raise ValueError("A tree with precluster= needs at least 2 distinct rows; there is only 1.")
    dendrogram = linkage.from_points(means, method, metric, sizes.astype(np.float64))
    rows = Rows(library, len(means), library.key_index("leaf", np.arange(len(means))))
    return Tree(dendrogram, rows, method, title_of(metric), leaves.recipe, leaves)
