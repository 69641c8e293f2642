"""What each method has to say about its result, beyond the clusters themselves."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from pdcluster.core.arrays import Floats, Ints
from pdcluster.messages import counted
from pdcluster.results.trees.linkages import CONVENTIONS


@dataclass(frozen=True, eq=False)
class Facts(ABC):
    """Its fields are saved with a model."""

    kind: ClassVar[str]  # the method's name in a saved model
    title: ClassVar[str]  # of a summary
    centers_title: ClassVar[str] = "Cluster means"
    table_title: ClassVar[str] = "By cluster"

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """Lines for a summary."""

    def by_cluster(self) -> dict[str, Floats]:
        """The fields that have a value for each cluster."""
        return {}

    def reordered(self, order: Ints) -> Self:
        return replace(self, **{name: values[order] for name, values in self.by_cluster().items()})


@dataclass(frozen=True, eq=False)
class KMeansFacts(Facts):
    withinss: Floats
    totss: float
    iterations: int
    converged: bool
    algorithm: str
    nstart: int = 10
    iter_max: int = 300
    tol: float = 0.0
    kind = "kmeans"
    title = "K-means clustering"
    table_title = "Within cluster sum of squares by cluster"

    @property
    def tot_withinss(self) -> float:
        return float(self.withinss.sum())

    @property
    def betweenss(self) -> float:
        return max(self.totss - self.tot_withinss, 0.0) if len(self.withinss) > 1 else 0.0

    @property
    def r2(self) -> float:
        return self.betweenss / self.totss if self.totss else 0.0

    def by_cluster(self) -> dict[str, Floats]:
        return {"withinss": self.withinss}

    def describe(self) -> dict[str, str]:
        ending = "converged in" if self.converged else "did not converge in"
        return {
            "Explained": f"between_SS / total_SS = {100 * self.r2:.1f} %",
            "Within": f"{self.tot_withinss:.7g} of a total sum of squares of {self.totss:.7g}",
            "Algorithm": f"{self.algorithm}; {ending} {counted(self.iterations, 'iteration')}",
        }


@dataclass(frozen=True, eq=False)
class SizedKMeansFacts(KMeansFacts):
    least: int | None = None
    most: int | None = None
    is_equal: bool = False
    row_count: int = 1  # of the fit, to which the limits are in proportion
    kind = "kmeans with size limits"

    def describe(self) -> dict[str, str]:
        return super().describe() | {"Size limits": self._limits_in_words()}

    def _limits_in_words(self) -> str:
        if self.most is None:
            return "none" if self.least is None else f"at least {counted(self.least, 'row')}"
        most = counted(self.most, "row")
        if self.least is None:
            return f"at most {most}"
        span = most if self.least == self.most else f"{self.least:,} to {most}"
        return f"equal, {span}" if self.is_equal else span


@dataclass(frozen=True, eq=False)
class CutFacts(Facts):
    linkage: str
    preclusters: int | None = None  # the leaves of an approximate tree
    min_size: int = 1
    kind = "cut"
    title = "Cut of a tree"

    def describe(self) -> dict[str, str]:
        facts = {"Method": f"{self.linkage} ({CONVENTIONS[self.linkage]})"}
        if self.preclusters is not None:
            facts["Leaves"] = f"{counted(self.preclusters, 'k-means centre')}, so it is approximate"
        if self.min_size > 1:
            facts["Least size"] = f"{self.min_size:,}; rows in smaller branches have no label"
        return facts
