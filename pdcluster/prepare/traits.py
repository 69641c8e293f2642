"""The columns by which clusters are explained, as numbers and levels in the frame's own units."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import time
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.runtime import memory
from pdcluster.frames.base import CATEGORICAL, TICKS_PER_DAY, TIMES, Frame, Kind, example_rows
from pdcluster.prepare.encodings import Dates, Encoding, encoding_for
from pdcluster.prepare.held import HeldMatrix
from pdcluster.prepare.layout import Layout

SECONDS_PER_DAY = TICKS_PER_DAY["s"]


class Unit(Enum):
    NUMBER = auto()
    BOOLEAN = auto()
    DATE = auto()
    DURATION = auto()
    TIME_OF_DAY = auto()
    ORDERED = auto()
    UNORDERED = auto()


class Trait(NamedTuple):
    """A column, or one element of a column of vectors."""

    name: Hashable
    unit: Unit
    levels: tuple[Any, ...] = ()
    float_bits: int = 64
    element: int | None = None
    zone: str | None = None  # of dates

    def moment(self, seconds: float) -> pd.Timestamp:
        """From the time since 1970 began, as the column would show it, to the second."""
        moment = pd.Timestamp(np.datetime64(math.floor(seconds), "s"))
        return moment if self.zone is None else moment.tz_localize("UTC").tz_convert(self.zone)

    @property
    def title(self) -> Hashable:
        return self.name if self.element is None else f"{self.name}[{self.element}]"


@dataclass(frozen=True, eq=False)
class Traits:
    frame: Frame
    positions: list[int]
    known_codes: dict[int, Ints]  # `frame.codes` of the categories that have been read

    @cached_property
    def measured(self) -> list[int]:
        """The positions of numbers, booleans, times and vectors."""
        if self.frame.is_plain:
            return self.positions
        return [at for at in self.positions if self.frame.kinds[at] not in CATEGORICAL]

    @cached_property
    def categorical(self) -> list[int]:
        return [at for at in self.positions if self.frame.kinds[at] in CATEGORICAL]

    @cached_property
    def layout(self) -> Layout:
        """Of the measured columns. Times are days, and dates count from 1970."""
        names = tuple(self.frame.names[position] for position in self.measured)
        if self.frame.is_plain:
            return Layout.plain(names)
        return Layout(names, tuple(map(self._encoding, self.measured)))

    def _encoding(self, position: int) -> Encoding | None:
        if self.frame.kinds[position] is Kind.DATE:
            return Dates(0)
        return encoding_for(self.frame, position, False, lambda _: [])

    def measured_trait(self, column: int) -> Trait:
        """For a column of `layout`."""
        features = self.layout.feature_of_column
        position = self.measured[features[column]]
        name, kind = self.frame.names[position], self.frame.kinds[position]
        if kind in TIMES:
            return self._trait_of_times(position)
        element = None
        if kind is Kind.VECTOR:
            element = column - int(features.searchsorted(features[column]))
        unit = Unit.BOOLEAN if kind is Kind.BOOLEAN else Unit.NUMBER
        return Trait(name, unit, (), self.frame.float_bits([position])[0], element)

    def _trait_of_times(self, position: int) -> Trait:
        name, ticks = self.frame.names[position], self.frame.ticks(position)
        if self.frame.kinds[position] is Kind.DATE:
            return Trait(name, Unit.DATE, zone=ticks.zone)
        (example,) = self.frame.values(position, np.argmin(ticks.is_missing, keepdims=True))
        return Trait(name, Unit.TIME_OF_DAY if isinstance(example, time) else Unit.DURATION)

    def categories(self, position: int) -> tuple[Trait, Ints]:
        """A categorical column, and each row's place among its levels; -1 for a gap."""
        frame, name = self.frame, self.frame.names[position]
        if frame.kinds[position] is Kind.ORDERED:
            codes, levels = frame.levels(position)
            return Trait(name, Unit.ORDERED, tuple(levels)), codes
        codes = (
            self.known_codes[position] if position in self.known_codes else frame.codes(position)
        )
        levels = frame.values(position, example_rows(codes))
        # Libraries sort levels in their own ways, and the order decides ties.
        order = sorted(range(len(levels)), key=lambda code: str(levels[code]))
        if order != list(range(len(levels))):
            codes = np.append(np.argsort(order), -1)[codes]
        return Trait(name, Unit.UNORDERED, tuple(levels[code] for code in order)), codes

    def held(self) -> HeldMatrix:
        """The measured columns. It refuses infinity, naming the row."""
        return HeldMatrix(self.frame, self.measured, self.layout, order="F")

    def as_columns(self) -> tuple[list[Trait], Floats]:
        """Every trait, and their values (d, n) with NaN for gaps. Levels count from 0, and times
        are seconds, in which a whole minute is exact."""
        traits = list(map(self.measured_trait, range(self.layout.width)))
        parts = [self.held().points.T] if traits else []
        for column, feature in enumerate(self.layout.feature_of_column.tolist()):
            if self.frame.kinds[self.measured[feature]] in TIMES:
                counts, is_missing, per_day, _ = self.frame.ticks(self.measured[feature])
                if per_day < SECONDS_PER_DAY:
                    seconds = counts * (SECONDS_PER_DAY / per_day)
                else:
                    seconds = counts / (per_day // SECONDS_PER_DAY)
                parts[0][column] = np.where(is_missing, np.nan, seconds)
        height = self.frame.height
        memory.reserve(8 * height * len(self.categorical), "Reading the categories of", height)
        for trait, codes in map(self.categories, self.categorical):
            traits.append(trait)
            parts.append(np.where(codes < 0, np.nan, codes)[None])
        if len(parts) == 1:
            return traits, parts[0]
        memory.expect(8 * height * len(traits), "Joining the columns of", height)
        columns = np.vstack(parts)
        memory.hold(columns)
        return traits, columns
