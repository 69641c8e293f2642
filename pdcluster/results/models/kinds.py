"""The models of those methods that have more to tell than `Model` does."""

from typing import Any

from pdcluster.results.base import Series, Table
from pdcluster.results.models.facts import KMeansFacts, SizedKMeansFacts
from pdcluster.results.models.medoids import MedoidFacts
from pdcluster.results.models.model import Model, Parts


class KMeansModel(Model[Series, Table]):
    """The `Model` of k-means.

    Sums of squares are in scaled units if the fit was asked to scale, and weighted if it had
    weights.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.kmeans(4, scale=True).model
    KMeansModel: 4 clusters of 50 rows in 4 columns, r2 0.712
    """

    @property
    def _facts(self) -> KMeansFacts:
        return self._parts.groups.facts  # type: ignore[return-value]

    @property
    def withinss(self) -> Series:
        """Each cluster's sum of squared distances to its centre."""
        return self._by_cluster("withinss", self._facts.withinss)

    @property
    def tot_withinss(self) -> float:
        """The sum of `withinss`, which k-means minimises."""
        return self._facts.tot_withinss

    @property
    def totss(self) -> float:
        """The sum of squares about the mean of all rows."""
        return self._facts.totss

    @property
    def betweenss(self) -> float:
        """The part of `totss` that the clusters explain."""
        return self._facts.betweenss

    @property
    def r2(self) -> float:
        """``betweenss / totss``."""
        return self._facts.r2

    @property
    def iterations(self) -> int:
        """The iterations of the run that won."""
        return self._facts.iterations

    @property
    def converged(self) -> bool:
        """Whether that run ended before `iter_max`."""
        return self._facts.converged

    @property
    def algorithm(self) -> str:
        """As passed to `kmeans`."""
        return self._facts.algorithm

    def __repr__(self) -> str:
        return f"{super().__repr__()}, r2 {self.r2:.3f}"


class KMedoidsModel(Model[Series, Table]):
    """The `Model` of k-medoids. Of the medoids' rows it knows the features, and nothing else.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.kmedoids(4, scale=True).model
    KMedoidsModel: 4 clusters of 50 rows in 4 columns
    """

    @property
    def medoids(self) -> Table:
        """The medoids' features by cluster, in the frame's units: the same table as `centers`."""
        return self.centers

    @property
    def total_distance(self) -> float:
        """The weighted sum of the distances from the rows to their medoids, in scaled units."""
        facts = self._parts.groups.facts
        assert isinstance(facts, MedoidFacts)
        return facts.total_distance


def model_of(parts: Parts, pickles_rows: bool = False) -> Model[Any, Any]:
    kinds = {
        KMeansFacts.kind: KMeansModel,
        SizedKMeansFacts.kind: KMeansModel,
        MedoidFacts.kind: KMedoidsModel,
    }
    kind = kinds.get(parts.groups.facts.kind, Model)
    return kind(parts, pickles_rows)
