"""What the tables from `elbow` and `gap` know besides themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.rowsets import PointSet
from pdcluster.core.scores.choosing import Support
from pdcluster.frames.base import Frame
from pdcluster.messages import listed
from pdcluster.prepare.recipe import Recipe
from pdcluster.results.base import Carrier, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The columns whose highest value is their own choice of k.
_PEAKED = {"calinski_harabasz": "Highest index", "silhouette": "Widest silhouette"}


class Separation:
    """The separate clusters, which are counted when they are first asked for.

    Until then this holds a sample of the rows. A pickle holds only the answer.
    """

    def __init__(self, sample: PointSet, partitions: Sequence[Floats | Ints], bends: Ints) -> None:
        """Each partition is either centres in the sample's cloud, or the sample's codes."""
        self._state: Support | tuple[PointSet, Sequence[Floats | Ints], Ints]
        self._state = sample, partitions, bends

    @property
    def support(self) -> Support:
        state = self._state
        if not isinstance(state, Support):
            from pdcluster.core.scores.separation import separate_groups

            self._state = state = separate_groups(*state)
        return state

    def __getstate__(self) -> dict[str, Support]:
        return {"_state": self.support}


@dataclass(frozen=True, eq=False)
class ElbowCurve:
    ks: Ints
    columns: dict[str, Floats]
    centers: dict[int, Floats | None]  # in the units of the prepared rows
    library: type[Frame]
    recipe: Recipe | None  # None for ready-made distances
    bend: int | None
    separation: Separation

    @property
    def best_k(self) -> int | None:
        count, found_at = self.separation.support
        # As many as the last k may be only as many as it could show, unless nothing is left.
        is_settled = count < self.ks[-1] or self.columns["tot_withinss"][-1] == 0
        return count if count > 1 and count in self.ks and found_at and is_settled else None

    def finding(self, column: str) -> tuple[str, int | None, bool]:
        """What a picture of the column says, the k that it marks, and whether that is firm."""
        if column in _PEAKED:
            if np.isnan(self.columns[column]).all():
                return "No value to compare", None, False
            k = int(self.ks[np.nanargmax(self.columns[column])])
            return f"{_PEAKED[column]} at k = {k}", k, True
        count, found_at = self.separation.support
        if self.best_k is not None and found_at != count:
            return f"{count} separate clusters, and stray rows: fit k = {found_at}", count, True
        if self.best_k is not None:
            return f"The data supports {count} separate clusters", count, True
        if count > 1 and count >= self.ks[-1]:
            return f"At least {count} separate clusters: try a larger k", None, False
        if count > 1 and count in self.ks:
            return f"{count} separate groups, but k = {count} misses them: try hdbscan", None, False
        if count > 1:
            return f"At least {count} separate clusters: try the k around that", None, False
        if self.bend is None:
            return "No separate clusters found", None, False
        return f"No separate clusters found, only a bend at k = {self.bend}", self.bend, False


@dataclass(frozen=True, eq=False)
class GapCurve:
    ks: Ints
    columns: dict[str, Floats]
    best_k: int | None

    def finding(self) -> tuple[str, int | None]:
        if self.best_k is None:
            return f"No best k: the gap is still rising at k = {self.ks[-1]}", None
        if self.best_k == 1:
            return "The gap points to one cluster", 1
        return f"The gap points to {self.best_k} clusters", self.best_k


class CurvePlot:
    """A table's `plot`: the curve's own picture, and every plot that its library has."""

    def __init__(self, table: Carrier, draw: "Callable[[Any, Axes | None], Axes]") -> None:
        self._table, self._draw = table, draw

    def __call__(self, y: Any = None, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        if not options and not arguments.is_several(y):
            return self._draw(y, ax)
        plain = self._table._plain()
        if not type(plain).__module__.startswith("pandas"):
            raise TypeError(
                f"plot() takes one column as y=, and ax=; got {listed(options or ['several'])}. "
                "Only a pandas table hands other arguments on to its own plot."
            )
        axes: Axes = plain.plot(y=y, ax=ax, **options)
        return axes

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._table._plain().plot, name)


class ElbowTable(Carrier, Generic[Table]):
    """The table from `elbow`: a real DataFrame, which any operation turns into a plain one.

    Examples
    --------
    >>> table = pd.DataFrame({"x": [1, 2, 3, 21, 22, 23, 41, 42, 43] * 5}).cluster.elbow(6)
    >>> table.best_k, table.centers(3)["x"].tolist()
    (3, [2.0, 22.0, 42.0])
    """

    @property
    def best_k(self) -> int | None:
        """The number of clusters that valleys in the rows' density separate, or None.

        It is None if there is only one peak, if the method finds those clusters at no k (as
        k-means on two concentric rings), and unless the table has that k and a larger one. `plot`
        says which it was. Stray rows do not count, though the method may spend clusters on them:
        then `plot` names the k to fit.
        """
        curve: ElbowCurve = self._payload
        return curve.best_k

    @property
    def bend(self) -> int | None:
        """The k at which log W against log k loses most slope. None if the curve is too short."""
        curve: ElbowCurve = self._payload
        return curve.bend

    def centers(self, k: int) -> Table:
        """The centres found for `k`, in the frame's units; `kmeans` takes them as `init`.

        Examples
        --------
        >>> arrests = pdcluster.datasets.usarrests()
        >>> arrests.cluster.kmeans(3, init=arrests.cluster.elbow().centers(3)).sizes.tolist()
        [16, 14, 20]
        """
        curve: ElbowCurve = self._payload
        if arguments.whole_number("k", k) not in curve.centers:
            raise KeyError(
                f"k={k} is not in the table, which has {listed(curve.centers, most=20)}."
            )
        recipe, centers = curve.recipe, curve.centers[k]
        if recipe is None or centers is None:
            raise ValueError("A centre needs the rows' values, and distances alone have none.")
        numbers = np.arange(1, k + 1)
        table: Table = recipe.layout.table(
            curve.library, "cluster", numbers, recipe.undone(centers)
        )
        return table

    @property
    def plot(self) -> CurvePlot:
        """``plot(y="tot_withinss", *, ax=None)`` draws a column against k, and says what was found.

        The sums of squares and ``r2`` have `best_k` marked, or else `bend`; the other columns have
        their highest value marked. ``plot.line()`` and ``plot(kind="bar")`` are the library's own.

        Examples
        --------
        >>> pdcluster.datasets.usarrests().cluster.elbow(scale=True).plot(y="r2").get_ylabel()
        'R² (share of variance explained)'
        """
        return CurvePlot(self, self._draw)

    def _draw(self, y: object, ax: "Axes | None") -> "Axes":
        from pdcluster.plots.curves import Finding, draw_curve

        curve: ElbowCurve = self._payload
        if y == "silhouette" and y not in curve.columns:
            raise ValueError("The table has no silhouette. Make it with elbow(silhouette=True).")
        name = "tot_withinss" if y is None else arguments.choice("y", y, curve.columns)
        return draw_curve(curve.ks, curve.columns[name], name, Finding(*curve.finding(name)), ax=ax)


class GapTable(Carrier):
    """The table from `gap`: a real DataFrame, which any operation turns into a plain one.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.gap(6, scale=True).columns.tolist()
    ['log_w', 'expected_log_w', 'gap', 'se']
    """

    @property
    def best_k(self) -> int | None:
        """The k that the rule chooses, which may be 1. None while the gap is still rising."""
        curve: GapCurve = self._payload
        return curve.best_k

    @property
    def plot(self) -> CurvePlot:
        """``plot(ax=None)`` draws the gap, bars of one standard error, and `best_k`.

        ``y`` names another column. ``plot.line()`` and ``plot(kind="bar")`` are the library's own.

        Examples
        --------
        >>> ax = pdcluster.datasets.usarrests().cluster.gap(6, b=20, scale=True).plot()
        >>> ax.figure.savefig("gap.png")
        """
        return CurvePlot(self, self._draw)

    def _draw(self, y: object, ax: "Axes | None") -> "Axes":
        from pdcluster.plots.curves import Finding, draw_curve

        curve: GapCurve = self._payload
        name = "gap" if y is None else arguments.choice("y", y, curve.columns)
        errors = curve.columns["se"] if name == "gap" else None
        finding = Finding(*curve.finding())
        return draw_curve(curve.ks, curve.columns[name], name, finding, errors, ax)
