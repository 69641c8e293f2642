"""A hierarchical clustering of labelled rows."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, overload

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.frames.naming import Naming
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted
from pdcluster.results.base import Series, Table
from pdcluster.results.carriers.carrying import labels_for
from pdcluster.results.distances import Distances
from pdcluster.results.fit import FittedRows, build_model
from pdcluster.results.models.facts import CutFacts
from pdcluster.results.models.model import Model
from pdcluster.results.models.partition import Numbering, Partition, checked_numbering, cut_of
from pdcluster.results.models.printout import Printout, describe_preparation
from pdcluster.results.trees.cuts import Cut, check_cuts, check_one_cut, expect_cuts
from pdcluster.results.trees.newick import newick
from pdcluster.results.trees.preclusters import Preclusters

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from pdcluster.core.linkage import Dendrogram


_MOST_COLUMNS_PRINTED = 12
_HEIGHTS_PER_BLOCK = 1 << 16  # their temporary positions stay in the cache


class Tree(Generic[Series, Table]):
    """The result of `hclust`: every merge, and the rows that it is about.

    With ``precluster=``, the leaves are the `centers` of groups of rows, numbered from 0. Only
    `cutree` then speaks of rows.

    Attributes
    ----------
    method, metric
        The names of the linkage and the distance.

    Examples
    --------
    >>> tree = pdcluster.datasets.usarrests().cluster.hclust("ward")
    >>> tree.method, round(float(tree.heights[-1]), 1)
    ('ward.D2', 700.9)
    """

    def __init__(
        self,
        dendrogram: "Dendrogram",
        rows: Rows,
        method: str,
        metric: str,
        fitted: FittedRows | None = None,
        preclusters: Preclusters | None = None,
    ) -> None:
        """`rows` names the leaves. `fitted` is None for ready-made distances."""
        self._dendrogram, self._rows = dendrogram, rows
        self._fitted, self._preclusters = fitted, preclusters
        self.method, self.metric = method, metric

    @property
    def _leaves(self) -> int:
        return len(self._dendrogram.heights) + 1

    @property
    def heights(self) -> Floats:
        """The height of each merge, in merge order."""
        return self._dendrogram.heights.copy()

    @property
    def merges(self) -> Ints:
        """R's merge matrix: -i is the i-th row and j the j-th merge, both counted from 1."""
        merges = self._dendrogram.merges
        return np.where(merges < self._leaves, -1 - merges, merges - (self._leaves - 1))

    @property
    def order(self) -> Any:
        """The row labels from left to right, as R draws them: an Index, or a polars Series."""
        from pdcluster.core.linkage import leaf_order

        return self._rows.native_labels(leaf_order(self._dendrogram))

    @property
    def centers(self) -> Table:
        """With ``precluster=``, the mean of each leaf's rows, in the units of the frame."""
        if self._preclusters is None or self._fitted is None:
            raise AttributeError("Only a tree built with precluster= has centres for leaves.")
        recipe, leaves = self._fitted.recipe, np.arange(self._leaves)
        means = recipe.undone(self._preclusters.leaves.points)
        table: Table = recipe.layout.table(self._rows.library, "leaf", leaves, means)
        return table

    @overload
    def cutree(
        self,
        k: int | None = None,
        h: float | None = None,
        *,
        min_size: int = 1,
        numbering: Numbering = ...,
    ) -> Series: ...
    @overload
    def cutree(
        self,
        k: Iterable[int] | None = None,
        h: Iterable[float] | None = None,
        *,
        min_size: int = 1,
        numbering: Numbering = ...,
    ) -> Table: ...
    def cutree(
        self,
        k: object = None,
        h: object = None,
        *,
        min_size: int = 1,
        numbering: Numbering = "appearance",
    ) -> Any:
        """Label the rows from 1.

        Parameters
        ----------
        k
            The number of clusters, which is always met exactly: the last k - 1 merges are undone.
        h
            A height instead: the merges above it are undone.
        min_size
            Rows in branches of fewer rows get a null label. With `k`, the cut is the highest that
            has k branches of at least this size, so that outliers use up no cluster.
        numbering
            As in `kmeans`.

        Returns
        -------
        `Labels`; for a list of values, a plain frame with a column for each. If a lazy frame was
        preclustered, the labels are lazy, as those of `Model.predict` are.

        Examples
        --------
        >>> tree = pdcluster.datasets.usarrests().cluster.hclust()
        >>> tree.cutree([2, 5]).loc["Hawaii"].tolist()
        [2, 5]
        >>> tree.cutree(h=150).nunique()
        3
        """
        return self._labels(check_cuts(k, h, min_size), checked_numbering(numbering))

    def model(
        self,
        k: int | None = None,
        h: float | None = None,
        *,
        min_size: int = 1,
        numbering: Numbering = "appearance",
    ) -> Model[Series, Table]:
        """The model of one cut, which the labels of a lazy frame cannot carry.

        Examples
        --------
        >>> pdcluster.datasets.usarrests().cluster.hclust().model(5).sizes.tolist()
        [14, 14, 10, 2, 10]
        """
        partition = self._partition(check_one_cut(k, h, min_size), checked_numbering(numbering))
        return build_model(self._rows.library, self._fitted, partition)

    def _labels(self, cuts: dict[Hashable, Cut], numbering: str) -> Any:
        rows, leaf_of_row = self._rows, None
        if self._preclusters is not None:
            if self._preclusters.placed is None:
                partitions = {name: self._partition(cut, numbering) for name, cut in cuts.items()}
                return self._lazy_labels(self._preclusters.lazy_frame, partitions)
            rows, leaf_of_row = self._preclusters.placed
        expect_cuts(len(cuts), rows.height, rows.library.library)
        columns = {}
        for name, cut in cuts.items():
            partition = self._partition(cut, numbering)
            codes = partition.codes if leaf_of_row is None else partition.codes[leaf_of_row]
            if name == "cluster":
                return labels_for(rows, self._fitted, partition, codes)
            naming = Naming.numbers(len(partition.groups.sizes))
            columns[name] = rows.label_series(str(name), codes, naming)
        return rows.library.table(columns, rows.index)

    def _lazy_labels(self, lazy_frame: Any, partitions: dict[Hashable, Partition]) -> Any:
        if lazy_frame is None:
            raise ValueError(
                "A pickled tree does not hold the lazy frame that it was built from. Label the "
                "rows with tree.model(k).predict(frame)."
            )
        predictors = {
            name: build_model(self._rows.library, self._fitted, partition)._predictor()
            for name, partition in partitions.items()
        }
        outputs = {name: each.outputs["cluster"] for name, each in predictors.items()}
        return replace(next(iter(predictors.values())), outputs=outputs).label(lazy_frame)

    def _partition(self, cut: Cut, numbering: str) -> Partition:
        """Of the leaves."""
        rows = None if self._fitted is None else self._fitted.rows
        tree, facts = self._dendrogram, CutFacts(self.method, min_size=cut.min_size)
        if self._preclusters is None:
            partition = cut_of(cut.codes(tree, self.method), facts, rows)
        else:
            codes = cut.codes(tree, self.method, self._preclusters.cells.sizes)
            partition = self._preclusters.partition(codes, facts)
        return partition.numbered(numbering, rows)

    def to_linkage(self) -> Floats:
        """The linkage matrix that ``scipy.cluster.hierarchy`` works with.

        Examples
        --------
        >>> pdcluster.datasets.usarrests().cluster.hclust().to_linkage()[0].round(2).tolist()
        [14.0, 28.0, 2.29, 2.0]
        """
        return np.column_stack(self._dendrogram).astype(np.float64, copy=False)

    def cophenetic(self) -> Distances[Series, Table]:
        """For every two rows, the height at which they join.

        Examples
        --------
        >>> arrests = pdcluster.datasets.usarrests()
        >>> joined = arrests.cluster.hclust("average").cophenetic()
        >>> np.corrcoef(joined.condensed, arrests.cluster.dist().condensed)[0, 1].round(3).item()
        0.766
        """
        from scipy.cluster.hierarchy import cophenet

        memory.require(
            4 * self._leaves * (self._leaves - 1),
            f"Cophenetic distances between {counted(self._leaves, 'row')}",
            "The same information is in .merges and .heights.",
        )
        # SciPy refuses the negative heights of R's centroid and median, so it gets merge numbers.
        linkage = self.to_linkage()
        linkage[:, 2] = np.arange(len(linkage))
        condensed = np.asarray(cophenet(linkage), np.float64)

        def look_up(start: int, stop: int) -> None:
            condensed[start:stop] = self._dendrogram.heights.take(condensed[start:stop].astype(int))

        run_blocks(look_up, len(condensed), _HEIGHTS_PER_BLOCK)
        return Distances(condensed, self._rows, f"cophenetic ({self.method})")

    def to_newick(self) -> str:
        """The tree in Newick format. A branch's length is the difference of its ends' heights.

        Examples
        --------
        >>> frame = pd.DataFrame({"x": [0, 1, 5]}, index=["a", "b", "c, d"])
        >>> frame.cluster.hclust().to_newick()
        "('c, d':5.0,(a:1.0,b:1.0):4.0);"
        """
        merges, heights, _ = self._dendrogram
        return newick(merges, heights, self._rows.labels(np.arange(self._leaves)))

    def plot(
        self,
        k: int | None = None,
        h: float | None = None,
        *,
        numbering: Numbering = "appearance",
        branches: int | None = None,
        horizontal: bool | None = None,
        colors: Any = None,
        ax: "Axes | Figure | None" = None,
    ) -> "Axes":
        """Draw the dendrogram, with the rows' names.

        Parameters
        ----------
        k, h, numbering
            Mark this cut, and colour and number its clusters as `cutree` does. There is no line
            for k=1, or where an inversion leaves no height that gives the k clusters.
        branches
            Fold the tree into this many branches, each drawn as a triangle beside its number of
            rows. By default a tree folds above 100 rows, or above 300 if it is horizontal: into 50
            branches, or 1.5 k up to 1,000.
        horizontal
            Put the root on the left and the names on the right. By default, a new figure does so
            for 61 to 200 rows that have names.
        colors
            A known labelling of the rows, as a strip with a legend: labels, a Series or an array;
            or a frame or a dict of several. A folded branch shows its shares.
        ax
            As in `plot_scatter`.

        Examples
        --------
        >>> arrests = pdcluster.datasets.usarrests()
        >>> ax = arrests.cluster.hclust().plot(k=5, horizontal=True, colors=arrests["UrbanPop"])
        >>> ax.figure.savefig("states.png")
        """
        from pdcluster.plots.dendrogram import Leaves, draw_dendrogram
        from pdcluster.results.strips import strips_of_leaves

        preclusters = self._preclusters
        strips, leaf_of_row = strips_of_leaves(self._rows, self._fitted, preclusters, colors)
        leaves = Leaves(
            self._rows.labels,
            have_names=preclusters is None and self._rows.have_names,
            numbers=self._leaf_numbers(k, h, numbering),
            sizes=None if preclusters is None else preclusters.cells.sizes,
            strips=strips,
            of_row=leaf_of_row,
        )
        return draw_dendrogram(
            self._dendrogram,
            leaves,
            f"{self.method}, {self.metric}",
            h=None if h is None else check_one_cut(k, h).value,
            tips=None if branches is None else arguments.whole_number("branches", branches, 2),
            horizontal=None if horizontal is None else arguments.flag("horizontal", horizontal),
            ax=ax,
        )

    def _leaf_numbers(self, k: object, h: object, numbering: object) -> Ints | None:
        """For a picture, which shows one cut or none."""
        if k is None and h is None:
            return None
        return self._partition(check_one_cut(k, h), checked_numbering(numbering)).codes + 1

    def _printout(self) -> Printout:
        heights, used, height = self._dendrogram.heights, len(self._rows), self._rows.height
        leaves = None
        if self._preclusters is not None:
            used, height = int(self._preclusters.cells.sizes.sum()), self._preclusters.height
            leaves = self._leaves
        facts = CutFacts(self.method, leaves).describe()
        facts["Metric"] = self.metric
        facts["Heights"] = f"{heights.min():.4g} to {heights.max():.4g}"
        if (fitted := self._fitted) is not None:
            facts |= describe_preparation(fitted.recipe, fitted.metric, _MOST_COLUMNS_PRINTED)
        if dropped := height - used:
            facts["Dropped"] = f"{counted(dropped, 'row')} with missing values"
        return Printout.of(f"Tree of {counted(used, 'row')}", facts)

    def __repr__(self) -> str:
        return str(self._printout())

    def _repr_html_(self) -> str:
        return self._printout()._repr_html_()
