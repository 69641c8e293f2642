"""What the labels from `kmeans` know besides themselves."""

import os
from typing import Any, Generic

from pdcluster.frames.features import Missing
from pdcluster.results import Carrier
from pdcluster.results.distances import Series, Table
from pdcluster.results.model import KMeansModel
from pdcluster.results.report import Report


class KMeansResult(Carrier, Generic[Series, Table]):
    """The labels from `kmeans`: a real Series that also has the attributes of its `KMeansModel`.

    Any operation on it gives a plain Series. It pickles, and holds no copy of the data.

    Examples
    --------
    >>> fit = pdcluster.datasets.usarrests().cluster.kmeans(4, scale=True)
    >>> int(fit["Alabama"]), fit.sizes.tolist(), round(fit.r2, 3)
    (1, [8, 13, 16, 13], 0.712)
    """

    @property
    def model(self) -> KMeansModel[Series, Table]:
        """The fit without the labels."""
        model: KMeansModel[Series, Table] = self._payload
        return model

    @property
    def centers(self) -> Table:
        """The mean of each cluster, in the units of the frame that was passed."""
        return self.model.centers

    @property
    def sizes(self) -> Series:
        """The number of rows in each cluster."""
        return self.model.sizes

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

    def summary(self) -> Report:
        """See `KMeansModel.summary`."""
        return self.model.summary()

    def predict(self, new: Any, *, details: bool = False, missing: Missing | None = None) -> Any:
        """See `KMeansModel.predict`."""
        return self.model.predict(new, details=details, missing=missing)

    def save(self, path: str | os.PathLike[str]) -> None:
        """See `KMeansModel.save`."""
        self.model.save(path)
