"""The rows of `explain`, and the sentence for each."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from pdcluster.core.describing.bands import GREAT_CONTRAST, SLIGHT_CONTRAST
from pdcluster.frames.base import Frame
from pdcluster.prepare.encodings import level_text
from pdcluster.prepare.traits import Trait, Unit
from pdcluster.results.carriers.carrying import carrying
from pdcluster.results.describing.amounts import percent, two_amounts
from pdcluster.results.describing.tables import (
    Description,
    DescriptionTable,
    Headcount,
    text_column,
)

_COVERAGE_WORTH_A_REMARK = 0.5
_HIGHER_AND_LOWER = {
    Unit.NUMBER: ("higher", "lower"),
    Unit.DURATION: ("longer", "shorter"),
    **dict.fromkeys((Unit.DATE, Unit.TIME_OF_DAY), ("later", "earlier")),
}


class Level(NamedTuple):
    """What a share is of."""

    text: str  # in the table
    words: str  # in a sentence

    @classmethod
    def of(cls, value: object, reach: str = "") -> Self:
        """`reach` extends an ordered level to those on one side of it."""
        text = level_text(value)
        return cls(text + reach, (f'"{text}"' if isinstance(value, str) else text) + reach)


MISSING = Level("(missing)", "missing")


class Finding(NamedTuple):
    code: int  # of the cluster
    trait: Trait
    level: Level | None  # None for a mean
    value: float
    overall: float
    effect: float
    contrast: float  # the effect against the other rows
    coverage: float  # the share of the cluster that has a value

    def sentence(self) -> str:
        if self.level is None:
            size = abs(self.contrast)
            degree = (
                "slightly " if size < SLIGHT_CONTRAST else "much " if size >= GREAT_CONTRAST else ""
            )
            direction = _HIGHER_AND_LOWER[self.trait.unit][self.effect < 0]
            value, overall = two_amounts(self.value, self.overall, self.trait)
            claim = f"{degree}{direction}: {value} on average"
        else:
            value, overall = percent(self.value), percent(self.overall)
            level = self.level.words
            if self.effect > 0:
                claim = f"{'always' if value == '100%' else 'more often'} {level}: {value}"
            else:
                claim = f"{'never' if value == '0%' else 'less often'} {level}: {value}"
        remark = ""
        if self.coverage < _COVERAGE_WORTH_A_REMARK:
            remark = f" (known for {percent(self.coverage)} of the cluster)"
        return f"{_subject(self.trait)} is {claim}, against {overall} overall{remark}."


class Middle(NamedTuple):
    """A cluster's mean that is like the whole's, while others are not."""

    trait: Trait
    value: float
    lowest: float  # of any cluster, which sets the digits that are shown

    def sentence(self) -> str:
        value, _ = two_amounts(self.value, self.lowest, self.trait)
        claim = f"in the middle: {value} on average"
        return f"{_subject(self.trait)} is {claim}, above some clusters and below others."


def _subject(trait: Trait) -> str:
    return trait.title if isinstance(trait.title, str) else f"Column {trait.title}"


def explanation_table(
    library: type[Frame],
    headcount: Headcount,
    findings: Sequence[Finding],
    middles: Mapping[int, Middle | None],
) -> Any:
    """`findings` are in order, and `middles` are for the clusters with none but slight ones."""
    sentences: list[list[str]] = [[] for _ in headcount.sizes]
    for finding in findings:
        sentences[finding.code].append(finding.sentence())
    for code, middle in middles.items():
        if middle is not None:
            sentences[code].insert(0, middle.sentence())
    sentences = [own or ["No column sets it apart."] for own in sentences]
    titles: Any = [finding.trait.title for finding in findings]
    if library.library != "pandas" or all(isinstance(title, str) for title in titles):
        titles = text_column(library, list(map(str, titles)))
    columns = {
        "cluster": headcount.naming.values(
            library, np.array([each.code for each in findings], int)
        ),
        "column": titles,
        "level": text_column(
            library, [None if each.level is None else each.level.text for each in findings]
        ),
    }
    for name in ("value", "overall", "effect"):
        columns[name] = np.array([getattr(finding, name) for finding in findings], np.float64)
    return described(library, columns, headcount, sentences)


def described(
    library: type[Frame], columns: dict[str, Any], headcount: Headcount, sentences: list[list[str]]
) -> Any:
    description = Description(headcount, sentences, library.table(columns))
    return carrying(library, DescriptionTable, library.table(columns), description)
