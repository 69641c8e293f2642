"""What labels and trees remember of the rows that they were fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.rowsets import BlockSet, PointSet, RowSet
from pdcluster.core.statistics.fingerprint import Fingerprint
from pdcluster.frames.base import Frame
from pdcluster.frames.naming import Naming
from pdcluster.prepare.baseline import Baseline
from pdcluster.prepare.fitting import Prepared
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.lazy.streamed import StreamedMatrix
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.slabs import Extremes
from pdcluster.results.models.kinds import model_of
from pdcluster.results.models.medoids import MedoidRows
from pdcluster.results.models.model import Model, Parts
from pdcluster.results.models.partition import Partition, recoded


def rows_of(prepared: Prepared[Matrix]) -> RowSet:
    matrix = prepared.matrix
    if isinstance(matrix, StreamedMatrix):
        return BlockSet(*matrix.blocks(prepared.metric), matrix.fold, prepared.metric)
    return PointSet(matrix.sample(), prepared.metric, prepared.weights)


def fingerprint_of(values: Floats) -> Fingerprint:
    """Of a single column."""
    return Fingerprint.of(values[:, None], *Extremes.of(values[:, None]))


class FittedRows:
    """The prepared rows for as long as they are needed, and what outlives them.

    A pickle never holds the rows themselves.
    """

    def __init__(self, prepared: Prepared[Matrix]) -> None:
        self.recipe, self.metric = prepared.recipe, prepared.metric
        self.is_weighted, self.weights_column = prepared.is_weighted, prepared.weights_name
        self.size = prepared.matrix.count * prepared.recipe.layout.width
        self._with_gaps = None
        if isinstance(prepared.matrix, HeldMatrix):
            self._with_gaps = prepared.matrix.remembered_with_gaps
        self._prepared: Prepared[Matrix] | None = prepared

    @property
    def rows(self) -> RowSet | None:
        """None unless they are in memory."""
        if self._prepared is None or not isinstance(self._prepared.matrix, HeldMatrix):
            return None
        return rows_of(self._prepared)

    @cached_property
    def baseline(self) -> Baseline:
        assert self._prepared is not None
        return Baseline.of(self.recipe, self._prepared.matrix)

    @cached_property
    def fingerprints(self) -> tuple[Fingerprint | None, Fingerprint | None]:
        """Of the features before any step and of the weights, where those were in memory."""
        assert self._prepared is not None
        matrix, weights = self._prepared.matrix, self._prepared.weights
        of_features = matrix.remembered if isinstance(matrix, HeldMatrix) else None
        return of_features, None if weights is None else fingerprint_of(weights)

    @property
    def fingerprint_of_frame(self) -> Fingerprint | None:
        """Of the features in all the frame's rows, also those that were dropped."""
        return self._with_gaps or self.fingerprints[0]

    def __getstate__(self) -> dict[str, Any]:
        summaries = {"baseline": self.baseline, "fingerprints": self.fingerprints}
        return vars(self) | summaries | {"_prepared": None}

    def release(self) -> None:
        vars(self).update(self.__getstate__())


def build_model(
    library: type[Frame],
    fitted: FittedRows | None,
    partition: Partition,
    naming: Naming | None = None,
) -> Model[Any, Any]:
    """`fitted` is None for ready-made distances."""
    naming = naming or Naming.numbers(len(partition.groups.sizes))
    if fitted is None:
        return model_of(Parts(library.library, None, None, Baseline(), partition.groups, naming))
    rows = fitted.rows
    partition = partition.with_radii(rows).with_census(rows, fitted.recipe.layout)
    parts = Parts(
        library.library,
        fitted.recipe,
        fitted.metric,
        fitted.baseline,
        partition.groups,
        naming,
        fitted.is_weighted,
        fitted.weights_column,
    )
    return model_of(parts)


@dataclass(frozen=True, eq=False)
class Fit:
    """What labels carry. A cut's model takes a pass over the rows, so it waits to be asked for."""

    library: type[Frame]
    codes: Ints  # for every row of the frame, in the smallest type that holds them; -1 for none
    naming: Naming
    fitted: FittedRows | None
    make_model: Callable[[], Model[Any, Any]] | None
    medoids: MedoidRows | None = None

    @classmethod
    def of(cls, library: type[Frame], codes: Ints, naming: Naming, *rest: Any) -> Self:
        return cls(library, codes.astype(np.min_scalar_type(-len(naming) - 1)), naming, *rest)

    @cached_property
    def model(self) -> Model[Any, Any]:
        assert self.make_model is not None
        return self.make_model()

    def with_model(self, model: Model[Any, Any]) -> Self:
        fit = replace(self, make_model=None)
        vars(fit)["model"] = model
        return fit

    def series(self, index: Any = None) -> Any:
        return self.naming.series(self.library, "cluster", self.codes, index)

    @cached_property
    def unchanged(self) -> Any:
        """The labels as they were made, to compare with those that the user holds."""
        return self.series()

    def renamed(self, order: Ints, naming: Naming) -> Self:
        fit = replace(self, codes=recoded(self.codes, order), naming=naming)
        return fit.with_model(self.model._renamed(order, naming))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self.with_model(self.model))
