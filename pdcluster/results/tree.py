"""A hierarchical clustering of labelled rows."""

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, Generic, overload

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.core.runtime.threads import run_blocks
from pdcluster.frames.features import Recipe
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted
from pdcluster.results.distances import Distances, Series, Table
from pdcluster.results.leaves import Leaves, rows_labelled
from pdcluster.results.methods import CONVENTIONS
from pdcluster.results.newick import newick
from pdcluster.results.report import Report, describe_recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pdcluster.core.linkage import Dendrogram


def check_cut(k: object, h: object) -> tuple[str, list[Any]]:
    """Which of `k` and `h` is given, and its checked values."""
    if (k is None) == (h is None):
        raise ValueError(
            "Give either k (a number of clusters) or h (a height) to cut at; got "
            + ("neither." if k is None else f"both k={k!r} and h={h!r}.")
        )
    name, given = ("k", k) if h is None else ("h", h)
    check = arguments.whole_number if h is None else arguments.real_number
    values = [check(name, value) for value in (given if arguments.is_several(given) else [given])]
    if not values:
        raise ValueError(f"{name} is empty. Give at least one value to cut at.")
    return name, values


def check_one_cut(k: object, h: object) -> tuple[str, Any] | None:
    """As `check_cut`, for a picture, which shows one cut or none."""
    if k is None and h is None:
        return None
    name, values = check_cut(k, h)
    if len(values) > 1:
        raise ValueError(f"A picture shows one cut; got {name}={values}. Give a single value.")
    return name, values[0]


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
        recipe: Recipe | None = None,
        groups: Leaves | None = None,
    ) -> None:
        self._dendrogram, self._rows, self._recipe = dendrogram, rows, recipe
        self._groups = groups  # if the leaves, which `_rows` then names, are not the frame's rows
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
        if self._groups is None:
            raise AttributeError("Only a tree built with precluster= has centres for leaves.")
        recipe, means = self._groups.recipe, self._groups.cells.means
        table: Table = self._rows.library.keyed_matrix(
            "leaf", np.arange(len(means)), list(recipe.columns), recipe.unscaled(means)
        )
        return table

    @overload
    def cutree(self, k: int | None = None, h: float | None = None) -> Series: ...
    @overload
    def cutree(self, k: Iterable[int] | None = None, h: Iterable[float] | None = None) -> Table: ...
    def cutree(self, k: object = None, h: object = None) -> Any:
        """Label the rows from 1, in order of first appearance.

        Parameters
        ----------
        k
            The number of clusters, which is always met exactly: the last k - 1 merges are undone.
        h
            A height instead: the merges above it are undone.

        Returns
        -------
        A Series named ``cluster``; for a list of values, a frame with a column for each. If a lazy
        frame was preclustered, the labels are lazy, as those of `KMeansModel.predict` are.

        Examples
        --------
        >>> tree = pdcluster.datasets.usarrests().cluster.hclust()
        >>> tree.cutree([2, 5]).loc["Hawaii"].tolist()
        [2, 5]
        >>> tree.cutree(h=150).nunique()
        3
        """
        from pdcluster.core.linkage import cut

        name, values = check_cut(k, h)
        is_list = arguments.is_several(k if h is None else h)
        cuts = {
            _tidy(value) if is_list else "cluster": cut(self._dendrogram, self._count(name, value))
            + 1
            for value in values
        }
        if self._groups is not None:
            return self._groups.spread(cuts)
        return rows_labelled(self._rows, cuts)

    def _count(self, name: str, value: Any) -> int:
        """The number of clusters that a value from `check_cut` asks for."""
        if name == "k":
            if value > self._leaves:
                leaves = counted(self._leaves, "row" if self._groups is None else "centre")
                raise ValueError(f"k must be at most the tree's {leaves}; got {value}.")
            return int(value)
        heights = self._dendrogram.heights
        is_below = heights <= value
        merged = int(np.count_nonzero(is_below))
        if not is_below[:merged].all():
            higher, lower = heights[is_below.argmin()], heights[np.flatnonzero(is_below)[-1]]
            raise ValueError(
                f"h={value:g} cuts through an inversion: {self.method} linkage made a merge at "
                f"{higher:g} and a later one at only {lower:g}, so that height defines no "
                "clusters. Cut with k= instead."
            )
        return self._leaves - merged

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

        run_blocks(look_up, len(condensed), 1 << 16)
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
        branches: int | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the dendrogram, with the rows' names.

        Parameters
        ----------
        k, h
            Mark this cut, and colour and number its clusters as `cutree` does.
        branches
            Fold the tree into this many branches, each drawn as a triangle above its number of
            rows. By default a tree of more than 100 rows folds into about 50.
        ax
            The matplotlib Axes to draw on; by default those of a new figure.

        Examples
        --------
        >>> ax = pdcluster.datasets.usarrests().cluster.hclust().plot(k=5)
        >>> ax.figure.savefig("states.png")
        """
        from pdcluster.core.linkage import cut
        from pdcluster.plots.dendrogram import draw_dendrogram

        chosen = check_one_cut(k, h)
        return draw_dendrogram(
            self._dendrogram,
            self._rows.labels,
            f"{self.method}, {self.metric}",
            labels=None if chosen is None else cut(self._dendrogram, self._count(*chosen)) + 1,
            h=None if chosen is None or h is None else chosen[1],
            rows_in_leaves=None if self._groups is None else self._groups.cells.sizes,
            tips=None if branches is None else arguments.whole_number("branches", branches, 2),
            ax=ax,
        )

    def _report(self) -> Report:
        heights, used, height = self._dendrogram.heights, len(self._rows), self._rows.height
        facts = {
            "Method": f"{self.method} ({CONVENTIONS[self.method]})",
            "Metric": self.metric,
            "Heights": f"{heights.min():.4g} to {heights.max():.4g}",
        }
        if self._groups is not None:
            used, height = int(self._groups.cells.sizes.sum()), self._groups.height
            facts["Leaves"] = f"{counted(self._leaves, 'k-means centre')}, so it is approximate"
        if self._recipe is not None:
            facts |= describe_recipe(self._recipe, most=12)
        if dropped := height - used:
            facts["Dropped"] = f"{counted(dropped, 'row')} with missing values"
        return Report.of(f"Tree of {counted(used, 'row')}", facts)

    def __repr__(self) -> str:
        return str(self._report())

    def _repr_html_(self) -> str:
        return self._report()._repr_html_()


def _tidy(value: Any) -> Hashable:
    """So that `h=[50, 100]` names its columns as they were typed."""
    return int(value) if float(value).is_integer() else float(value)
