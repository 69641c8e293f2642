"""How a column that is not plain numbers becomes columns of the matrix, and a centre comes back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pdcluster.core.arrays import Bools, Floats
from pdcluster.frames.base import ARITHMETIC, CATEGORICAL, TICKS_PER_DAY, Frame, Kind, Reader
from pdcluster.frames.rows import Rows
from pdcluster.messages import listed
from pdcluster.prepare.columns.selection import require_kinds

# More levels than this are names or codes, and their indicators would be nearly all zeros.
MOST_LEVELS = 100


@dataclass(frozen=True)
class Encoding(ABC):
    kind: ClassVar[str]  # its name in a saved model
    reads: ClassVar[tuple[Kind, ...]]
    gower_kind: ClassVar[str] = "interval"

    @property
    def width(self) -> int:
        return 1

    @property
    def takes_log(self) -> bool:
        return False

    @abstractmethod
    def reader(self, frame: Frame, position: int) -> Reader:
        """It gives (rows,) or (rows, width) numbers."""

    def titles(self, name: Hashable) -> list[Hashable]:
        """A name for each of its columns in the matrix."""
        return [name]

    def decoded(self, library: type[Frame], name: Hashable, centers: Floats) -> dict[Any, Any]:
        """The columns of a table that shows `centers` (k, width) in the frame's units."""
        return dict(zip(self.titles(name), centers.T.copy(), strict=True))

    def unseen(self, values: Floats) -> Bools:
        """Which rows of `values` (n, width) have a level that the fit did not know."""
        return np.zeros(len(values), np.bool_)


@dataclass(frozen=True)
class Flag(Encoding):
    """A boolean under Gower's distance, where, as in R's daisy, two False say nothing."""

    kind = "flag"
    reads = ARITHMETIC
    gower_kind = "asymmetric"

    def reader(self, frame: Frame, position: int) -> Reader:
        return frame.reader(position)


def level_text(level: Any) -> str:
    """Levels are matched by their text, which survives a file and a change of library."""
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


@dataclass(frozen=True)
class _Levels(Encoding):
    levels: tuple[Hashable, ...]
    reads = (*CATEGORICAL, *ARITHMETIC)

    def _codes(self, frame: Frame, position: int) -> Floats:
        """Each row's place among the fitted levels; -1 if it has none, and NaN for a gap."""
        own_codes, own_levels = frame.levels(position)
        code_of = {level_text(level): code for code, level in enumerate(self.levels)}
        codes = [code_of.get(level_text(level), -1) for level in own_levels]
        return np.array([*codes, np.nan])[own_codes]


@dataclass(frozen=True)
class Ranks(_Levels):
    """Ordered categories, counted from 1."""

    kind = "ranks"

    def reader(self, frame: Frame, position: int) -> Reader:
        codes = self._codes(frame, position)
        if (codes < 0).any():
            (level,) = frame.values(position, np.flatnonzero(codes < 0)[:1])
            raise ValueError(
                f"Column {frame.names[position]!r} holds {level!r}, which has no place in the "
                f"fitted order: {listed(self.levels, most=12)}. Replace it by one of those, or by "
                "a missing value."
            )
        return lambda start, stop: codes[start:stop] + 1


@dataclass(frozen=True)
class Codes(_Levels):
    """Unordered categories under Gower's distance, which only asks whether two are equal."""

    kind = "codes"
    gower_kind = "nominal"

    def reader(self, frame: Frame, position: int) -> Reader:
        codes = self._codes(frame, position)
        return lambda start, stop: codes[start:stop]

    def decoded(self, library: type[Frame], name: Hashable, centers: Floats) -> dict[Any, Any]:
        codes = centers[:, 0].tolist()
        return {name: [None if np.isnan(code) else self.levels[int(code)] for code in codes]}

    def unseen(self, values: Floats) -> Bools:
        return values[:, 0] < 0


@dataclass(frozen=True)
class Indicators(_Levels):
    """Unordered categories as a column of 0 and 1 for each level. A centre holds shares."""

    kind = "indicators"

    @property
    def width(self) -> int:
        return len(self.levels)

    def reader(self, frame: Frame, position: int) -> Reader:
        codes = self._codes(frame, position)[:, None]

        def read(start: int, stop: int) -> Floats:
            own = codes[start:stop]
            return np.where(np.isnan(own), np.nan, own == np.arange(self.width))

        return read

    def titles(self, name: Hashable) -> list[Hashable]:
        return [f"{name}={level_text(level)}" for level in self.levels]

    def unseen(self, values: Floats) -> Bools:
        return np.asarray((values == 0).all(axis=1))


@dataclass(frozen=True)
class Durations(Encoding):
    """In days."""

    kind = "durations"
    reads = (Kind.DURATION,)

    @property
    def takes_log(self) -> bool:
        return True

    def reader(self, frame: Frame, position: int) -> Reader:
        counts, is_missing, per_day, _ = frame.ticks(position)
        days = np.where(is_missing, np.nan, counts / per_day)
        return lambda start, stop: days[start:stop]

    def decoded(self, library: type[Frame], name: Hashable, centers: Floats) -> dict[Any, Any]:
        return {name: _as_durations(centers[:, 0])}


@dataclass(frozen=True)
class Dates(Encoding):
    """In days, counted from a fitted one: from 1970, float64 would blur the microseconds."""

    first_day: int  # since 1970 began
    zone: str | None = None  # in which centres are shown
    kind = "dates"
    reads = (Kind.DATE,)

    def reader(self, frame: Frame, position: int) -> Reader:
        counts, is_missing, per_day, _ = frame.ticks(position)
        # In two parts, because the ticks between two dates may not fit in 64 bits.
        whole_days, rest = np.divmod(counts, per_day)
        days = np.where(is_missing, np.nan, whole_days - self.first_day + rest / per_day)
        return lambda start, stop: days[start:stop]

    def decoded(self, library: type[Frame], name: Hashable, centers: Floats) -> dict[Any, Any]:
        times = np.datetime64(self.first_day, "D") + _as_durations(centers[:, 0])
        return {name: times if self.zone is None else library.zoned(times, self.zone)}


def _as_durations(days: Floats) -> Any:
    return np.rint(days * TICKS_PER_DAY["us"]).astype("timedelta64[us]")


@dataclass(frozen=True)
class Vectors(Encoding):
    """Lists or arrays of one length. An empty one is missing."""

    length: int
    kind = "vectors"
    reads = (Kind.VECTOR,)

    @property
    def width(self) -> int:
        return self.length

    @property
    def takes_log(self) -> bool:
        return True

    def reader(self, frame: Frame, position: int) -> Reader:
        name, lengths = frame.names[position], frame.vector_lengths(position)
        has_vector = lengths > 0
        is_odd = has_vector & (lengths != self.length)
        if is_odd.any():
            raise ValueError(
                f"The vectors of column {name!r} must all have {self.length} elements, but it has "
                f"{lengths[is_odd][0]} at {Rows.of(frame).describe(is_odd)}. Correct or drop those."
            )
        read_elements = frame.vector_elements(position)

        def read(start: int, stop: int) -> Any:
            try:
                elements = read_elements(start, stop)
                if elements.dtype.kind not in "biuf":
                    elements = elements.astype(np.float64)
            except (TypeError, ValueError) as error:
                raise TypeError(
                    f"The vectors of column {name!r} must hold numbers and nothing else ({error})."
                ) from None
            vectors = elements.reshape(-1, self.length)
            if len(vectors) == stop - start:
                return vectors
            with_gaps = np.full((stop - start, self.length), np.nan)
            with_gaps[has_vector[start:stop]] = vectors
            return with_gaps

        return read

    def titles(self, name: Hashable) -> list[Hashable]:
        return [f"{name}[{element}]" for element in range(self.length)]

    def decoded(self, library: type[Frame], name: Hashable, centers: Floats) -> dict[Any, Any]:
        return {name: library.vectors(centers.copy())}


def encoding_for(
    frame: Frame, position: int, mixed: bool, levels_of: Callable[[int], list[Any]]
) -> Encoding | None:
    """None for a column that is read as it is."""
    kind = frame.kinds[position]
    if kind is Kind.BOOLEAN and mixed:
        return Flag()
    if kind in ARITHMETIC or frame.is_blank(position):
        return None
    if kind is Kind.DURATION:
        return Durations()
    if kind is Kind.DATE:
        counts, is_missing, per_day, zone = frame.ticks(position)
        return Dates(int(counts[~is_missing].min()) // per_day, zone)
    if kind is Kind.VECTOR:
        counts = np.bincount(frame.vector_lengths(position), minlength=2)
        return Vectors(1 + int(counts[1:].argmax()))
    levels = list(map(_plain_level, levels_of(position)))
    if kind is Kind.ORDERED:
        return Ranks(tuple(levels))
    # Libraries sort levels in their own ways, and the order of the columns decides last bits.
    by_text = {level_text(level): level for level in levels}
    unordered = tuple(by_text[text] for text in sorted(by_text))
    if mixed:
        return Codes(unordered)
    if len(unordered) > MOST_LEVELS:
        raise ValueError(
            f"Column {frame.names[position]!r} has over {MOST_LEVELS} levels, too many to give "
            "each an indicator. Group the rare ones, leave it out, or use metric='gower'."
        )
    return Indicators(unordered)


def _plain_level(level: Any) -> Hashable:
    """One that JSON can hold, with the same text."""
    return level if type(level) in (str, int, float, bool) else level_text(level)


def reader_for(encoding: Encoding | None, frame: Frame, position: int) -> Reader:
    kinds = ARITHMETIC if encoding is None else encoding.reads
    if frame.kinds[position] in kinds:
        return frame.reader(position) if encoding is None else encoding.reader(frame, position)
    require_kinds(frame, [position], kinds)  # passes only if the column is empty
    width = 1 if encoding is None else encoding.width
    return lambda start, stop: np.full((stop - start, width), np.nan)
