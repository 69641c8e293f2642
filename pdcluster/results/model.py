"""A frozen k-means fit, which labels new rows."""

import os
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic

import numpy as np
import pandas as pd

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames import lazy_source, library_named, wrap
from pdcluster.frames.features import Features, Missing, Recipe, repeat
from pdcluster.frames.streamed import label_lazily
from pdcluster.messages import counted, named, warn
from pdcluster.results.distances import Series, Table
from pdcluster.results.leaves import rows_labelled
from pdcluster.results.report import Report, describe_recipe

if TYPE_CHECKING:
    from pdcluster.core.kmeans import Clustering

# A row is unusual beyond this multiple of the distance of its cluster's farthest fitted row.
_UNUSUAL_BEYOND = 1.5
# A value is far outside the fitted data beyond this share of the column's fitted range.
_FAR_OUTSIDE = 0.25
_DETAILS = {"distance": np.float64, "unusual": np.bool_}


def centers_table(library: str, recipe: Recipe, centers: Floats) -> Any:
    numbers = np.arange(1, len(centers) + 1)
    return library_named(library).keyed_matrix(
        "cluster", numbers, list(recipe.columns), recipe.unscaled(centers)
    )


@dataclass(frozen=True, eq=False, repr=False)
class KMeansModel(Generic[Series, Table]):
    """A k-means fit without its labels: ``fit.model``, or what `pdcluster.load` returns.

    Sums of squares are in scaled units if the fit was asked to scale, and weighted if it had
    weights.

    Attributes
    ----------
    totss
        The sum of squares about the mean of all rows.
    iterations, converged
        Of the run that won.
    algorithm
        As passed to `kmeans`.

    Examples
    --------
    >>> model = pdcluster.datasets.usarrests().cluster.kmeans(4, scale=True).model
    >>> model
    KMeansModel: 4 clusters of 50 rows in 4 columns, R² 0.712
    """

    totss: float
    iterations: int
    converged: bool
    algorithm: str
    _library: str
    _recipe: Recipe
    _centers: Floats  # (k, d), scaled
    _sizes: Ints
    _withinss: Floats
    _radii: Floats  # the distance of each cluster's farthest row

    @classmethod
    def _of(
        cls, clustering: "Clustering", algorithm: str, library: str, recipe: Recipe
    ) -> "KMeansModel[Any, Any]":
        return cls(
            float(clustering.totss),
            int(clustering.iterations),
            bool(clustering.converged),
            algorithm,
            library,
            recipe,
            clustering.centers,
            clustering.sizes,
            clustering.withinss,
            np.sqrt(clustering.farthest),
        )

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self._centers)

    @property
    def columns(self) -> list[Any]:
        """The names of the features."""
        return list(self._recipe.columns)

    @property
    def centers(self) -> Table:
        """The mean of each cluster, in the units of the frame that was passed."""
        table: Table = centers_table(self._library, self._recipe, self._centers)
        return table

    def _by_cluster(self, name: str, values: Floats | Ints) -> Series:
        library = library_named(self._library)
        index = library.key_index("cluster", np.arange(1, self.k + 1))
        series: Series = library.series(name, values.copy(), index)
        return series

    @property
    def sizes(self) -> Series:
        """The number of rows in each cluster."""
        return self._by_cluster("size", self._sizes)

    @property
    def withinss(self) -> Series:
        """Each cluster's sum of squared distances to its centre."""
        return self._by_cluster("withinss", self._withinss)

    @property
    def tot_withinss(self) -> float:
        """The sum of `withinss`, which k-means minimises."""
        return float(self._withinss.sum())

    @property
    def betweenss(self) -> float:
        """The part of `totss` that the clusters explain."""
        return max(self.totss - self.tot_withinss, 0.0) if self.k > 1 else 0.0

    @property
    def r2(self) -> float:
        """``betweenss / totss``."""
        return self.betweenss / self.totss if self.totss else 0.0

    def predict(self, new: Any, *, details: bool = False, missing: Missing | None = None) -> Any:
        """Label each row of `new` with its nearest centre, after the fit's own scaling.

        A batch that lies mostly far outside the fitted data gets a warning that names the columns.

        Parameters
        ----------
        new
            A frame of any kind that has the fit's columns, in any order. For a lazy one nothing is
            read yet: a LazyFrame comes back with a ``cluster`` column, and a Dask DataFrame gives
            a Dask Series.
        details
            Return a frame of ``cluster``, ``distance`` to the centre (in scaled units), and
            ``unusual``: whether that is over 1.5 times the distance of the cluster's farthest
            fitted row.
        missing
            As in `kmeans`; by default, what the fit did.

        Examples
        --------
        >>> arrests = pdcluster.datasets.usarrests()
        >>> model = arrests.head(45).cluster.kmeans(3, scale=True).model
        >>> model.predict(arrests.tail(5), details=True).columns.tolist()
        ['cluster', 'distance', 'unusual']
        """
        label = partial(self._label, arguments.flag("details", details), set())
        if (source := lazy_source(new)) is not None:
            types = {"cluster": np.int64, **(_DETAILS if details else {})}
            return label_lazily(source, self._recipe, missing, label, types)
        features = repeat(self._recipe, wrap(new), missing)
        return rows_labelled(features.rows, label(features))

    def _label(self, details: bool, warned_of: set[int], features: Features) -> dict[str, Any]:
        """The batches of one lazy frame share `warned_of`, so that each column is named once."""
        from pdcluster.core.kmeans import nearest

        self._warn_if_far_outside(features, warned_of)
        labels, squared_distances = nearest(features.points, self._centers, details)
        if not details:
            return {"cluster": np.add(labels, 1, out=labels)}
        distances = np.sqrt(squared_distances)
        # A cluster of identical rows says nothing of its own spread, so it borrows the others'.
        has_spread = self._radii > 0
        typical = np.median(self._radii[has_spread]) if has_spread.any() else 0.0
        limits = _UNUSUAL_BEYOND * np.where(has_spread, self._radii, typical)
        return {"cluster": labels + 1, "distance": distances, "unusual": distances > limits[labels]}

    def _warn_if_far_outside(self, features: Features, warned_of: set[int]) -> None:
        fitted, new = self._recipe, features.recipe
        margin = _FAR_OUTSIDE * (fitted.high - fitted.low)
        floor, ceiling = fitted.low - margin, fitted.high + margin
        suspects = np.flatnonzero((new.low < floor) | (new.high > ceiling))
        floor, ceiling = fitted.scaled(floor), fitted.scaled(ceiling)
        sample = features.points[:: len(features.points) // 10_000 + 1, suspects]
        outside = np.count_nonzero(
            (sample < floor[suspects]) | (sample > ceiling[suspects]), axis=0
        )
        far = suspects[2 * outside > len(sample)]
        if not warned_of.issuperset(far):
            warned_of.update(far)
            names, first = [fitted.columns[column] for column in far], far[0]
            warn(
                f"Most new rows lie far outside the fitted data in {named('column', names)}: "
                f"{names[0]!r} runs from {new.low[first]:.4g} to {new.high[first]:.4g}, but was "
                f"fitted from {fitted.low[first]:.4g} to {fitted.high[first]:.4g}. Check the "
                "units. To label raw rows, fit with scale=True instead of on a scaled frame."
            )

    def summary(self) -> Report:
        """The fit as R prints it, with the columns used and left out. The result is a string.

        Examples
        --------
        >>> fit = pdcluster.datasets.usarrests().cluster.kmeans(2)
        >>> fit.summary().splitlines()[0]
        'K-means clustering with 2 clusters of sizes 21, 29'
        """
        centers = centers_table("pandas", self._recipe, self._centers)
        squares = pd.DataFrame({"size": self._sizes, "withinss": self._withinss}, centers.index)
        sizes = ", ".join(map(str, self._sizes[:20])) + ", ..." * (self.k > 20)
        ending = "converged in" if self.converged else "did not converge in"
        facts = {
            "Explained": f"between_SS / total_SS = {100 * self.r2:.1f} %",
            "Within": f"{self.tot_withinss:.7g} of a total sum of squares of {self.totss:.7g}",
            "Algorithm": f"{self.algorithm}; {ending} {counted(self.iterations, 'iteration')}",
        }
        return Report.of(
            f"K-means clustering with {counted(self.k, 'cluster')} of sizes {sizes}",
            ("Cluster means", centers),
            ("Within cluster sum of squares by cluster", squares),
            facts | describe_recipe(self._recipe, most=100),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON for `pdcluster.load`. A failure leaves an old file whole.

        Examples
        --------
        >>> pdcluster.datasets.usarrests().cluster.kmeans(4).model.save("states.json")
        """
        from pdcluster.results.saving import save

        save(self, path)

    def __repr__(self) -> str:
        rows, columns = int(self._sizes.sum()), len(self._recipe.columns)
        return (
            f"KMeansModel: {counted(self.k, 'cluster')} of {counted(rows, 'row')} in "
            f"{counted(columns, 'column')}, R² {self.r2:.3f}"
        )

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
