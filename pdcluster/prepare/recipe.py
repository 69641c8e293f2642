"""How a frame became a matrix, so that new rows take the same way and centres the way back."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeVar

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.frames.base import Frame
from pdcluster.messages import named
from pdcluster.prepare.gaps import resolve_gaps
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.options import missing_policy
from pdcluster.prepare.slabs import Extremes
from pdcluster.prepare.steps import Fill, Step

OneStep = TypeVar("OneStep", bound=Step)

# Between these, sums of squared distances neither overflow nor vanish.
LARGEST_VALUE, _SMALLEST_RANGE = 1e140, 1e-140


@dataclass(frozen=True)
class LargestShare:
    """The feature with the most variance, where nobody said whether to scale."""

    feature: Hashable
    share: float


@dataclass(frozen=True, eq=False)
class Recipe:
    layout: Layout
    left_out: dict[Hashable, str]  # why each other column of the frame is no feature
    missing: str
    low: Floats  # the fitted extremes of each column of the matrix, before the steps
    high: Floats
    steps: tuple[Step, ...]
    largest_share: LargestShare | None = None

    @property
    def features(self) -> tuple[Hashable, ...]:
        return self.layout.features

    def step(self, kind: type[OneStep]) -> OneStep | None:
        return next((step for step in self.steps if isinstance(step, kind)), None)

    def applied(self, values: Floats) -> Floats:
        """From rows (n, width) in the frame's units to those of the matrix."""
        points = np.array(values, np.float64, order="C")
        for step in self.steps:
            step.apply(points)
        return points

    def undone(self, points: Floats) -> Floats:
        values = np.array(points, np.float64)
        for step in reversed(self.steps):
            step.undo(values)
        return values

    def arguments(self) -> dict[str, Any]:
        """The arguments that would fit the same steps."""
        found: dict[str, Any] = {"missing": self.missing}
        for step in self.steps:
            found |= step.arguments(self.layout)
        return found

    def only(self, features: Sequence[Hashable]) -> Self:
        columns = self.layout.columns_of(features, "columns")
        steps = tuple(step.only(columns) for step in self.steps)
        layout = self.layout.only(features)
        return replace(
            self, layout=layout, low=self.low[columns], high=self.high[columns], steps=steps
        )

    def policy_for_new_rows(self, missing: object) -> str:
        policy = self.missing if missing is None else missing_policy(missing)
        if policy == "median" and self.step(Fill) is None:
            raise ValueError("The fit remembers no medians. Refit it with missing='median'.")
        if policy == "pairwise" and self.missing != "pairwise":
            raise ValueError("Only a fit with missing='pairwise' can skip the gaps of new rows.")
        return policy

    def read(
        self,
        frame: Frame,
        policy: str,
        names_position: int | None = None,
        order: Literal["C", "F"] = "C",
        keeps_float32: bool = False,
    ) -> HeldMatrix:
        """The features of other rows, ready for `apply_to`."""
        positions = frame.positions(self.features, "The fit uses")
        keeps_float32 = keeps_float32 and not self.steps
        matrix = HeldMatrix(frame, positions, self.layout, names_position, order, keeps_float32)
        resolve_gaps(matrix, policy)
        return matrix

    def apply_to(self, matrix: Matrix) -> None:
        for step in self.steps:
            matrix.apply(step.apply)


def refuse_large_values(layout: Layout, extremes: Extremes) -> None:
    if extremes.magnitude > LARGEST_VALUE:
        is_large = extremes.magnitudes > LARGEST_VALUE
        raise ValueError(
            f"The values of {named('column', layout.features_in(is_large))} are too large (above "
            f"{LARGEST_VALUE:g}): their squares overflow. Pass scale=True, or divide them by a "
            "constant."
        )


def require_workable_range(matrix: Matrix, width: int) -> None:
    """Raise if squared distances between the rows would overflow or vanish.

    The matrix may hold several of that `width` side by side.
    """
    refuse_large_values(matrix.layout, matrix.extremes)
    low, high, _ = matrix.extremes
    ranges = np.maximum.reduce((high - low).reshape(-1, width), axis=1).tolist()
    if any(0 < widest < _SMALLEST_RANGE for widest in ranges):
        raise ValueError(
            f"The values of {named('column', matrix.layout.features_in(high > low))} differ by "
            f"too little (under {_SMALLEST_RANGE:g}): their squares vanish. Pass scale=True, or "
            "multiply them by a constant."
        )
