"""Labelling new rows, eager or lazy: the one way from a recipe and an assigner to a column."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Bools, Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.core.rowsets import PointSet
from pdcluster.core.runtime import memory
from pdcluster.frames.base import Frame
from pdcluster.frames.libraries import lazy_source, wrap
from pdcluster.frames.naming import Naming
from pdcluster.frames.per_row import column_for, selected_weights, weights_in
from pdcluster.messages import warn
from pdcluster.prepare.baseline import Baseline, advice_on, describe_doubts
from pdcluster.prepare.fitting import finish
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.recipe import Recipe
from pdcluster.results.models.assigners import Assigner, CheapestCenter
from pdcluster.results.models.partition import Groups

# A row is unusual beyond this multiple of the distance of its cluster's farthest fitted row:
# about as many new rows as there were fitted ones seldom reach so far.
_UNUSUAL_BEYOND = 1.5


class Placed(NamedTuple):
    """New rows, prepared as the fitted ones were, and their clusters."""

    matrix: HeldMatrix
    metric: Metric
    codes_of: dict[Hashable, Ints]  # for each output; -1 for a row in no cluster
    distances: Floats | None  # to the centres, if the assigner found them
    doubts: dict[Hashable, str]  # about the units of some features


@dataclass(frozen=True, eq=False)
class Predictor:
    """It is sent whole to the workers of a lazy frame, with any fitted rows that it needs."""

    recipe: Recipe
    metric: Metric
    baseline: Baseline
    policy: str
    assigner: Assigner
    groups: Groups
    # For each column of labels to make: the cluster of each site, and what clusters are called.
    outputs: dict[Hashable, tuple[Ints, Naming]]
    details: bool = False
    weights_column: Hashable = None  # the fit's
    # The batches of one lazy frame share this, so that each column is named once.
    _warned_of: set[Hashable] = field(default_factory=set)

    def label(self, new: Any) -> Any:
        """A Series if the only output is `cluster`, and otherwise a frame."""
        if (source := lazy_source(new)) is not None:
            names = self.columns_read_from(source.empty)
            return source.labelled(names, self.table, nullable=self._leaves_rows_out)
        frame = wrap(new)
        columns = self._columns(frame, None, is_batch=False)
        return (
            columns["cluster"]
            if list(columns) == ["cluster"]
            else frame.table(columns, frame.index)
        )

    def columns_read_from(self, frame: Frame) -> list[Hashable]:
        names = list(self.recipe.features)
        frame.positions(names, "The fit uses")
        if self._can_read_weights(frame) and self.weights_column not in names:
            names.append(self.weights_column)
        return names

    @property
    def _leaves_rows_out(self) -> bool:
        if self.policy != "raise" or self.assigner.refuses_rows:
            return True
        return any(codes.min() < 0 for codes, _ in self.outputs.values())

    def table(self, batch: Frame, names_position: int | None = None) -> Any:
        return batch.table(self._columns(batch, names_position, is_batch=True), batch.index)

    def place(self, frame: Frame, names_position: int | None, is_batch: bool) -> Placed:
        matrix = self.recipe.read(frame, self.policy, names_position, keeps_float32=True)
        if self.details:  # distances, and their column and flags
            memory.expect(32 * matrix.height, "Measuring", matrix.height)
        doubts = self.baseline.doubts(self.recipe, matrix)
        metric = finish(self.recipe, self.metric, matrix, self.policy)
        sites, distances = np.empty(0, np.int64), np.empty(0) if self.details else None
        if matrix.count:
            with matrix.rows.naming_faults():
                sites, distances = self._assign(frame, matrix, metric)
        codes_of = {name: _codes(clusters, sites) for name, (clusters, _) in self.outputs.items()}
        # A batch of a sorted column is a narrow slice, which may well lie between 0 and 1.
        if self.groups.centers is not None and not (is_batch and matrix.layout.width == 1):
            codes = next(iter(codes_of.values()))
            self.baseline.refuse_raw_shares(matrix.points, self.groups.centers, codes)
        return Placed(matrix, metric, codes_of, distances, doubts)

    def distances_to_centers(self, new: Any) -> Floats:
        """(rows, k), with NaN for a row that cannot be measured."""
        from pdcluster.core.distances.matrix import between

        matrix = self.recipe.read(wrap(new), self.policy)
        metric = finish(self.recipe, self.metric, matrix, self.policy)
        centers = np.asarray(self.groups.centers)
        distances = np.full((matrix.height, len(centers)), np.nan)
        with matrix.rows.naming_faults():
            measured = between(matrix.points, centers, metric)
        distances[matrix.rows.in_frame(np.arange(matrix.count))] = measured
        return distances

    @memory.accounted
    def _columns(self, frame: Frame, names_position: int | None, is_batch: bool) -> dict[Any, Any]:
        matrix, metric, codes_of, distances, doubts = self.place(frame, names_position, is_batch)
        codes = next(iter(codes_of.values()))
        if len(codes_of) == 1 and codes.min(initial=0) < 0:
            has_cluster = codes >= 0
            matrix.keep(has_cluster)
            distances = None if distances is None else distances[has_cluster]
            codes = codes[has_cluster]
            codes_of = dict.fromkeys(codes_of, codes)
        self._warn_of(doubts)
        columns = {
            name: matrix.rows.label_series(str(name), codes_of[name], naming)
            for name, (_, naming) in self.outputs.items()
        }
        if self.details:
            if distances is None:
                centers = np.asarray(self.groups.centers)
                distances = PointSet(matrix.points, metric).distances_to(centers, codes)
            columns["distance"] = matrix.rows.series("distance", distances)
            columns["unusual"] = matrix.rows.series("unusual", self._are_unusual(distances, codes))
        return columns

    @property
    def _needs_weights(self) -> bool:
        return isinstance(self.assigner, CheapestCenter) and self.assigner.weight_floor is not None

    def _can_read_weights(self, frame: Frame) -> bool:
        name = self.weights_column
        return self._needs_weights and name is not None and name in frame

    def _assign(
        self, frame: Frame, matrix: HeldMatrix, metric: Metric
    ) -> tuple[Ints, Floats | None]:
        if isinstance(self.assigner, CheapestCenter) and self._can_read_weights(frame):
            column = column_for(frame, "weights", self.weights_column)
            weights = selected_weights(weights_in(column), matrix.rows)
            return self.assigner.nearest(matrix.points, metric, self.details, weights)
        if self._needs_weights:
            self._warn_of_absent_weights()
        return self.assigner.nearest(matrix.points, metric, self.details)

    def _warn_of_absent_weights(self) -> None:
        name = self.weights_column
        if name not in self._warned_of:
            self._warned_of.add(name)
            fix = "Fit with weights= naming a column" if name is None else f"Add column {name!r}"
            warn(
                "Under size limits a row's cluster depends on its weight. These rows have none, "
                f"so each counts as the fit's median. {fix} for predict to read."
            )

    def _are_unusual(self, distances: Floats, codes: Ints) -> Bools:
        radii = np.asarray(self.groups.radii)
        # A cluster of identical rows says nothing of its own spread, so it borrows the others'.
        has_spread = radii > 0
        typical = np.median(radii[has_spread]) if has_spread.any() else 0.0
        limits = _UNUSUAL_BEYOND * np.where(has_spread, radii, typical)
        return np.asarray(distances > limits[codes])

    def _warn_of(self, doubts: dict[Hashable, str]) -> None:
        if not self._warned_of.issuperset(doubts):
            self._warned_of.update(doubts)
            warn(f"{describe_doubts(doubts)} {advice_on(doubts, self.recipe)}")


def _codes(cluster_of_site: Ints, sites: Ints) -> Ints:
    """A row that has no site has no cluster."""
    return np.append(cluster_of_site, -1).take(sites)
