"""The steps that change a matrix before it is clustered. Each is fitted once, and then repeated.

A new step is a class here, its place in `STEPS`, and its argument in `options.py`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.core.statistics.scaling import apply_scaling
from pdcluster.messages import joined, named
from pdcluster.prepare.columns.selection import as_list
from pdcluster.prepare.encodings import Indicators
from pdcluster.prepare.layout import Layout
from pdcluster.prepare.matrix import Matrix
from pdcluster.prepare.options import Options, missing_policy, scaling_method

_SCALINGS = {
    None: "none",
    "standard": "mean 0, standard deviation 1",
    "robust": "median 0, interquartile range 1",
    "range": "from 0 to 1",
}


@dataclass(frozen=True, eq=False)
class Step(ABC):
    """Its fields are saved with a model. Each array has a value for each column of the matrix."""

    kind: ClassVar[str]  # its name in a saved model

    @classmethod
    @abstractmethod
    def fit(cls, matrix: Matrix, options: Options) -> Self | None:
        """None if the verb's arguments do not ask for it."""

    @abstractmethod
    def apply(self, points: Floats) -> None:
        """Change rows (n, width) in place, each on its own, keeping every column's order."""

    def undo(self, points: Floats) -> None:  # noqa: B027
        """The reverse, for centres."""

    def arguments(self, layout: Layout) -> dict[str, Any]:
        """The arguments that would fit this step again."""
        return {}

    def describe(self, layout: Layout, most: int) -> dict[str, str]:
        """Lines for a print-out, each of which names up to `most` columns."""
        return {}

    def only(self, columns: Bools) -> Self:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: array[columns] for name, array in arrays.items()})


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Gaps get their column's median, and those of a category its commonest level."""

    values: Floats
    kind = "fill"

    @classmethod
    def fit(cls, matrix: Matrix, options: Options) -> Self | None:
        if missing_policy(options.get("missing")) != "median":
            return None
        values = matrix.medians()
        for span in matrix.layout.spans_of(Indicators):
            shares = matrix.means()[span]
            # Rounded, so that equally common levels tie however their shares were summed.
            values[span] = np.arange(len(shares)) == shares.round(12).argmax()
        return cls(values)

    def apply(self, points: Floats) -> None:
        np.copyto(points, self.values, where=np.isnan(points))


def signed_logarithms(values: Floats) -> Floats:
    return np.copysign(np.log1p(np.abs(values)), values)


@dataclass(frozen=True, eq=False)
class Log(Step):
    """sign(x) log(1 + |x|), which takes the zeros and refunds that money has."""

    chosen: Bools
    kind = "log"

    @classmethod
    def fit(cls, matrix: Matrix, options: Options) -> Self | None:
        asked, layout = options.get("log"), matrix.layout
        if asked is None or asked is False:
            return None
        by_feature = [each is None or each.takes_log for each in layout.encodings]
        is_amount = np.array(by_feature)[layout.feature_of_column]
        if asked is True:
            return cls(is_amount)
        chosen = layout.columns_of(as_list(asked, layout.features), "log")
        if unfit := layout.features_in(chosen & ~is_amount):
            raise TypeError(
                f"log= names {named('column', unfit)}, but only numbers and durations have a "
                "logarithm. Leave categories and dates out of it."
            )
        return cls(chosen)

    def apply(self, points: Floats) -> None:
        for column in np.flatnonzero(self.chosen):
            points[:, column] = signed_logarithms(points[:, column])

    def undo(self, points: Floats) -> None:
        values = points[:, self.chosen]
        points[:, self.chosen] = np.copysign(np.expm1(np.abs(values)), values)

    def arguments(self, layout: Layout) -> dict[str, Any]:
        return {"log": layout.features_in(self.chosen)}

    def describe(self, layout: Layout, most: int) -> dict[str, str]:
        return {
            "Logarithms": joined(list(map(str, layout.features_in(self.chosen))), most) or "none"
        }


@dataclass(frozen=True, eq=False)
class Balance(Step):
    """The indicators of a category together get the variance of one standardised column."""

    divisor: Floats
    kind = "balance"

    @classmethod
    def fit(cls, matrix: Matrix, options: Options) -> Self | None:
        spans = matrix.layout.spans_of(Indicators)
        if not spans:
            return None
        # From whole counts, so that neither the order of the rows nor a stream changes a bit.
        counts = np.rint(matrix.means() * matrix.count)
        variances = counts * (matrix.count - counts) / matrix.count / max(matrix.count - 1, 1)
        divisor = np.ones(matrix.layout.width)
        for span in spans:
            divisor[span] = np.sqrt(variances[span].sum()) or 1
        return cls(divisor)

    def apply(self, points: Floats) -> None:
        points /= self.divisor

    def undo(self, points: Floats) -> None:
        points *= self.divisor


@dataclass(frozen=True, eq=False)
class Rescale(Step):
    """(value - offset) / divisor. Indicators have their weight already, and stay as they are."""

    method: str | None  # "standard", "robust" or "range"; None only centres
    offset: Floats
    divisor: Floats
    kind = "scale"

    @classmethod
    def fit(cls, matrix: Matrix, options: Options) -> Self | None:
        method = scaling_method(options.get("scale"))
        center = options.get("center")  # which only the verb `scale` gives
        if method is None and not center:
            return None
        with np.errstate(over="ignore"):
            offset, divisor = matrix.scaling(method, center is not False)
        for span in matrix.layout.spans_of(Indicators):
            offset[span], divisor[span] = 0, 1
        # An infinite divisor would hide the overflow from `Matrix.apply`, by turning all to 0.
        return cls(method, offset, np.where(np.isinf(divisor), np.finfo(float).tiny, divisor))

    def apply(self, points: Floats) -> None:
        apply_scaling(points, self.offset, self.divisor)

    def undo(self, points: Floats) -> None:
        points *= self.divisor
        points += self.offset

    def arguments(self, layout: Layout) -> dict[str, Any]:
        return {"scale": True if self.method == "standard" else self.method}

    def describe(self, layout: Layout, most: int) -> dict[str, str]:
        return {"Scaling": _SCALINGS[self.method]}


STEPS: tuple[type[Step], ...] = (Fill, Log, Balance, Rescale)  # in the order in which they apply
