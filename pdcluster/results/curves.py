"""What the tables from `elbow` and `gap` know besides themselves."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic

import numpy as np

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.scores.choosing import Cloud, first_within_one_error, sharpest_elbow
from pdcluster.frames.base import Frame
from pdcluster.messages import listed
from pdcluster.prepare.recipe import Recipe
from pdcluster.results.base import Carrier, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class ElbowCurve:
    ks: Ints
    columns: dict[str, Floats]
    totss: float
    centers: dict[int, Floats | None]  # in the units of the prepared rows
    library: type[Frame]
    recipe: Recipe | None  # None for ready-made distances
    cloud: Cloud

    @cached_property
    def best_k(self) -> int | None:
        return sharpest_elbow(self.ks, self.columns["tot_withinss"], self.totss, self.cloud)


@dataclass(frozen=True, eq=False)
class GapCurve:
    ks: Ints
    columns: dict[str, Floats]

    @property
    def best_k(self) -> int:
        return int(self.ks[first_within_one_error(self.columns["gap"], self.columns["se"])])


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
        """The k at the sharpest bend, or None if one Gaussian blob would cluster as well there."""
        curve: ElbowCurve = self._payload
        return curve.best_k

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

    def plot(self, y: str = "tot_withinss", *, ax: "Axes | None" = None) -> "Axes":
        """Draw a column against k, with `best_k` marked.

        Parameters
        ----------
        y
            ``"tot_withinss"``, ``"betweenss"``, ``"r2"``, ``"calinski_harabasz"`` or
            ``"silhouette"``.
        ax
            The matplotlib Axes to draw on; by default those of a new figure.

        Examples
        --------
        >>> pdcluster.datasets.usarrests().cluster.elbow(scale=True).plot(y="r2").get_ylabel()
        'R² (share of variance explained)'
        """
        from pdcluster.plots.curves import draw_curve

        curve: ElbowCurve = self._payload
        if y == "silhouette" and y not in curve.columns:
            raise ValueError("The table has no silhouette. Make it with elbow(silhouette=True).")
        name = arguments.choice("y", y, curve.columns)
        return draw_curve(curve.ks, curve.columns[name], name, curve.best_k, "elbow", ax=ax)


class GapTable(Carrier):
    """The table from `gap`: a real DataFrame, which any operation turns into a plain one.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.gap(6, scale=True).columns.tolist()
    ['log_w', 'expected_log_w', 'gap', 'se']
    """

    @property
    def best_k(self) -> int:
        """The first k whose gap is within one standard error of the next; else the last k."""
        curve: GapCurve = self._payload
        return curve.best_k

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the gap against k, with bars of one standard error and `best_k` marked.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw on; by default those of a new figure.

        Examples
        --------
        >>> ax = pdcluster.datasets.usarrests().cluster.gap(6, b=20, scale=True).plot()
        >>> ax.figure.savefig("gap.png")
        """
        from pdcluster.plots.curves import draw_curve

        curve: GapCurve = self._payload
        gaps, errors = curve.columns["gap"], curve.columns["se"]
        return draw_curve(curve.ks, gaps, "gap", curve.best_k, "1-SE rule", errors, ax)
