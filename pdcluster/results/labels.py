"""Labels that know how they were made."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, Self

from pdcluster.core.arrays import Ints
from pdcluster.frames.naming import Naming
from pdcluster.frames.rows import Rows
from pdcluster.prepare.options import Missing
from pdcluster.results.base import Carrier, Series, Table
from pdcluster.results.fit import Fit
from pdcluster.results.models.kinds import KMeansModel, KMedoidsModel
from pdcluster.results.models.model import Model
from pdcluster.results.models.printout import Printout
from pdcluster.results.signatures import returns_prediction, returns_summary


class Labels(Carrier, Generic[Series, Table]):
    """The labels from `kmeans` or `cutree`: a real Series that also carries its `Model`.

    Other verbs measure such labels as they were fitted. Any operation on them gives a plain
    Series. They pickle, without the rows that they were fitted on.

    Examples
    --------
    >>> cut = pdcluster.datasets.usarrests().cluster.cutree(4, method="ward", scale=True)
    >>> int(cut["Alabama"]), cut.sizes.tolist(), cut.centers.shape
    (1, [7, 12, 19, 12], (4, 4))
    """

    def _intact_fit(self) -> Fit | None:
        """None once the values have been changed in place."""
        fit: Fit = self._payload
        return fit if self._has_values_of(fit) else None

    def _has_values_of(self, fit: Fit) -> bool:
        return True  # where the library's arrays cannot be changed

    @property
    def _fit(self) -> Fit:
        fit = self._intact_fit()
        if fit is None:
            raise AttributeError(
                "These labels were changed in place, and so have lost their fit. To name or "
                "renumber clusters and keep it, use fit.relabel(...)."
            )
        return fit

    @property
    def model(self) -> Model[Series, Table]:
        """The fit without the labels."""
        return self._fit.model

    @property
    def centers(self) -> Table:
        """The mean of each cluster, in the units of the frame that was passed."""
        return self.model.centers

    @property
    def sizes(self) -> Series:
        """The number of rows in each cluster."""
        return self.model.sizes

    def summary(self) -> Printout:
        return self.model.summary()

    @returns_prediction
    def predict(self, new: Any, *, details: bool = False, missing: Missing | None = None) -> Any:
        return self.model.predict(new, details=details, missing=missing)

    @returns_summary
    def drift(self, new: Any, *, weights: Any = None, missing: Missing | None = None) -> Any:
        return self.model.drift(new, weights=weights, missing=missing)

    def save(self, path: str | os.PathLike[str], *, with_rows: bool = False) -> None:
        self.model.save(path, with_rows=with_rows)

    def relabel(
        self, names: Sequence[Any] | Mapping[Any, Any] | None = None, *, by: Hashable = None
    ) -> Self:
        """New labels with a new model, as `Model.relabel` gives it.

        Examples
        --------
        >>> fit = pdcluster.datasets.usarrests().cluster.kmeans(2, scale=True)
        >>> fit.relabel(["safe", "violent"], by="Murder")["Iowa"]
        'safe'
        """
        return self._renamed(*self.model._relabelling(names, by))

    def _renamed(self, order: Ints, naming: Naming) -> Self:
        fit = self._fit.renamed(order, naming)
        return self._carry(fit.series(self._row_index()), fit)

    def _row_index(self) -> Any:
        return None


# These are the forms that users type, and so the ones that they ask help() about.
for _name in ("summary", "predict", "drift", "save"):
    getattr(Labels, _name).__doc__ = getattr(Model, _name).__doc__


class KMeansResult(Labels[Series, Table]):
    """The `Labels` from `kmeans`, which also have the attributes of their `KMeansModel`.

    Examples
    --------
    >>> fit = pdcluster.datasets.usarrests().cluster.kmeans(4, scale=True)
    >>> int(fit["Alabama"]), fit.sizes.tolist(), round(fit.r2, 3)
    (1, [8, 13, 16, 13], 0.712)
    """

    @property
    def model(self) -> KMeansModel[Series, Table]:
        """The fit without the labels."""
        return self._fit.model  # type: ignore[return-value]

    @property
    def withinss(self) -> Series:
        """Each cluster's sum of squared distances to its centre."""
        return self.model.withinss

    @property
    def tot_withinss(self) -> float:
        """The sum of `withinss`, which k-means minimises."""
        return self.model.tot_withinss

    @property
    def betweenss(self) -> float:
        """The part of `totss` that the clusters explain."""
        return self.model.betweenss

    @property
    def totss(self) -> float:
        """The sum of squares about the mean of all rows."""
        return self.model.totss

    @property
    def r2(self) -> float:
        """``betweenss / totss``."""
        return self.model.r2

    @property
    def iterations(self) -> int:
        """The iterations of the run that won."""
        return self.model.iterations

    @property
    def converged(self) -> bool:
        """Whether that run ended before `iter_max`."""
        return self.model.converged


class KMedoidsResult(Labels[Series, Table]):
    """The `Labels` from `kmedoids`, which also know their medoids.

    Examples
    --------
    >>> fit = pdcluster.datasets.usarrests().cluster.kmedoids(2, "manhattan", scale=True)
    >>> fit.medoids.index.tolist(), fit.sizes.tolist()
    (['New Mexico', 'Nebraska'], [20, 30])
    """

    @property
    def model(self) -> KMedoidsModel[Series, Table]:
        """The fit without the labels."""
        return self._fit.model  # type: ignore[return-value]

    @property
    def medoids(self) -> Table:
        """The medoids' own rows of the frame, with every column, in the order of the clusters.

        From `Distances` it is the rows' labels. A pickle keeps names and other columns out, so
        after unpickling this is ``model.medoids``: the features in the frame's units. Ready-made
        distances have none, and then give the rows' index or positions.
        """
        medoids: Table = self._medoids()
        return medoids

    def _medoids(self) -> Any:
        fit = self._fit
        assert fit.medoids is not None
        order = fit.codes[fit.medoids.positions].argsort()
        if fit.medoids.table is not None:
            return fit.library(fit.medoids.table).take(order, {})
        if self.model.columns and fit.medoids.all_rows is None:
            return self.model.medoids
        rows = fit.medoids.all_rows or Rows(fit.library, len(fit.codes), self._row_index())
        return rows.native_labels(fit.medoids.positions[order])

    @property
    def total_distance(self) -> float:
        """The sum of the distances from the rows to their medoids, which k-medoids minimises."""
        return self.model.total_distance


def fit_of(labels: object) -> Fit | None:
    return labels._intact_fit() if isinstance(labels, Labels) else None
