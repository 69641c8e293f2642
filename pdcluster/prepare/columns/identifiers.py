"""Telling identifiers, row counters and stored labels from measurements.

All three are whole numbers.

- An identifier has a name such as `ID#`, `CustomerID`, `store_id`, `index`, `InvoiceNo` or
  `zip_code`. `paid`, `body_mass_index` and `id_count` are not, nor is a flag of 0 and 1, or an
  `education_code` of up to 12 values.
- Stored labels have a name such as `Cluster`, `segment` or `kmeans_cluster`; or `class`, `target`
  or `group`, if they run from about 0 up to 100. `cluster_size` and flags like `segment_2` are not.
- A row counter repeats far less often than measurements in its range would, from 20 rows on: 1 to
  60 in any order or with gaps, or one row for each year. A sorted population is not one.

Under Gower's distance, text with a value of its own for nearly every row is an identifier too.
"""

import math
import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.frames.base import CATEGORICAL, NUMERIC, Frame

IDENTIFIER, STORED_LABELS, ROW_COUNTER = "identifier", "stored labels", "row counter"

_ID_WORDS = {"id", "uid", "uuid", "guid"}
# Run together with "id", only these make an identifier: `paid`, `humid` and `lipid` are not.
_THINGS = """
    account acct agent area article booking branch card case child city client company contract
    country county cust customer dept device dist district doc emp employee entity family firm geo
    household invoice item loan member movie order participant passenger patient person player
    policy product record region respondent row sample school serial session shop site state
    station stock store student study subj subject ticket town transaction trip user vendor
""".split()  # noqa: SIM905
_NUMBER_WORDS = {"no", "nr", "num", "number", "key", "code"}
_ID_NAMES = {
    *("index", "level0", "rowindex", "rowname", "rownames", "sku", "ssn", "fips"),
    *("idx", "idno", "idnum", "subject", "respondent", "participant"),
    *("zip", "zipcode", "postcode", "postalcode", "phone", "phonenumber"),
    *(thing + word for thing in _THINGS for word in (*_ID_WORDS, *_NUMBER_WORDS, "idx")),
}
# These may be measurements, as NO is in air quality, unless no value repeats.
_ID_NAMES_IF_DISTINCT = {
    "no",
    "nr",
    "key",
    "#",
    "row",
    "obs",
    "serial",
    "sno",
    "srno",
    "slno",
    "pid",
}
_LABEL_WORDS = {"cluster", "clusters", "segment", "label", "labels", "kmeans"}
# A sales target or an age group is data, so these must also count from about 0.
_LABEL_NAMES_IF_SMALL = {"class", "target", "group"}
_MOST_CLASSES = 100
_MOST_GRADES = 12  # an `education_code` with so few values may well be a scale
# With one of these a name speaks of an amount: `n_segment`, `id_count`, `distance_to_cluster`.
_AMOUNT_WORDS = {"n", "num", "count", "total", "per", "of", "in", "to", "by", "length", "size"}
# Each name above ends in one of these, but for digits and signs, or else starts with "id".
_ENDINGS = {
    *(_ID_WORDS | _NUMBER_WORDS | _ID_NAMES_IF_DISTINCT | _LABEL_WORDS | _LABEL_NAMES_IF_SMALL),
    *("index", "level", "name", "names", "sku", "ssn", "fips", "zip", "phone"),
    *("idx", "subject", "respondent", "participant"),
}
# Spelt backwards, so that the search can leap from the end of one name to that of the next.
_REVERSED_ENDING = re.compile(
    r"\0[^a-z\0#]*+(?:k[^a-z\0]*+)?+"
    f"(?=[{''.join({ending[-1] for ending in _ENDINGS})}])"  # one test rules out half of all names
    f"(?:{'|'.join(ending[::-1] for ending in _ENDINGS)})"
)
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")

# With fewer rows, measurements are often all distinct, or even consecutive.
_LEAST_ROWS_OF_A_COUNTER = 20
_MOST_NUMBERS_PER_ROW = 10  # a counter may have lost nine rows in ten to a filter
# Twenty measurements among twenty-five numbers are all distinct once in 70,000 times.
_NUMBERS_PER_ROW_IF_DENSE = 1.25
# Where chance would repeat so many values, it repeats none once in 20,000 times; and once in
# 150, which is enough of a sign if the values are in order as well.
_TELLING_REPEATS, _TELLING_REPEATS_IF_SORTED = 10, 5
_SHARE_OF_REPEATS_IN_A_COUNTER = 0.1  # of those that chance would give; rows do get duplicated
# Among thousands of genes, one would pass by chance. A counter stands beside them, at an end.
MOST_COLUMNS_SEARCHED, _COLUMNS_AT_AN_END = 200, 20
_SHARE_DISTINCT_IN_NAMES = 0.95


class _Sign(Enum):
    """What a name says of a column of whole numbers."""

    IDENTIFIER = auto()
    IDENTIFIER_OF_ANY_KIND = auto()  # text too; a product's code may be the category that was meant
    IDENTIFIER_IF_DISTINCT = auto()
    IDENTIFIER_IF_MANY = auto()
    LABELS = auto()
    LABELS_IF_SMALL = auto()


def named_like_identifiers(frame: Frame) -> dict[int, str]:
    """The columns whose names and values both say that they identify or label rows."""
    reasons = {}
    for position, sign in suspicious_names(frame).items():
        if reason := _reason(frame, position, sign):
            reasons[position] = reason
    return reasons


def suspicious_names(frame: Frame) -> dict[int, _Sign]:
    signs = {}
    for position in _candidates(frame.joined_names, len(frame.names)):
        name = frame.names[position]
        text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        if sign := _sign_of(text if text == "level_0" else text.rstrip("_0123456789")):
            signs[position] = sign
    return signs


@lru_cache(maxsize=4)  # one frame usually goes through several verbs
def _candidates(joined_names: str, count: int) -> frozenset[int]:
    """Two searches through all the names spare a wide frame a call for each."""
    lines = joined_names.lower()
    candidates = {count - 1 - place for place in _places(_REVERSED_ENDING, lines[::-1])}
    if "\0id" in lines:
        candidates.update(_places(re.compile("\0id"), lines))
    return frozenset(position for position in candidates if 0 <= position < count)


def _places(pattern: re.Pattern[str], lines: str) -> Iterator[int]:
    """The number of each line whose start matches."""
    place, searched = 0, 0
    for match in pattern.finditer(lines):
        place += lines.count("\0", searched, match.start())
        searched = match.start()
        yield place


@lru_cache(maxsize=1024)  # numbered columns, and the groups of an expression, share their names
def _sign_of(name: str) -> _Sign | None:
    words = [word.lower() for word in _WORDS.findall(name)]
    spelling = re.sub(r"[\W_]", "", name.lower()) or name.strip()
    if spelling in _ID_NAMES_IF_DISTINCT:
        return _Sign.IDENTIFIER_IF_DISTINCT
    if spelling in _LABEL_NAMES_IF_SMALL:
        return _Sign.LABELS_IF_SMALL
    # The k of `cluster_k4` and the number of `cluster_no` say nothing new.
    if _ends_in([word for word in words if word not in ("k", "no")], _LABEL_WORDS):
        return _Sign.LABELS
    starts_with_id = words[:1] == ["id"] and _AMOUNT_WORDS.isdisjoint(words)
    if starts_with_id or _ends_in(words, _ID_WORDS):
        return _Sign.IDENTIFIER_OF_ANY_KIND
    if spelling in _ID_NAMES:
        return _Sign.IDENTIFIER
    return _Sign.IDENTIFIER_IF_MANY if _ends_in(words, {"code"}) else None


def _reason(frame: Frame, position: int, sign: _Sign) -> str | None:
    kind = frame.kinds[position]
    if kind in CATEGORICAL:
        return IDENTIFIER if sign is _Sign.IDENTIFIER_OF_ANY_KIND else None
    values = whole_values(frame, position) if kind in NUMERIC else None
    if values is None:
        return None
    if sign is _Sign.IDENTIFIER_IF_DISTINCT:
        return IDENTIFIER if len(np.unique(values)) == len(values) else None
    if sign is _Sign.LABELS_IF_SMALL:
        return STORED_LABELS if abs(values.min()) <= 1 and values.max() <= _MOST_CLASSES else None
    if sign is _Sign.IDENTIFIER_IF_MANY:
        return IDENTIFIER if len(np.unique(values)) > _MOST_GRADES else None
    # As `has_id`, `private_label` and the dummy `segment_2` are.
    is_flag = values.min() == 0 and values.max() == 1 and len(values) > 2
    if sign is not _Sign.LABELS:
        return None if is_flag else IDENTIFIER
    name = str(frame.names[position]).lower()
    is_plain_name = name in _LABEL_WORDS or "cluster" in name or "kmeans" in name
    return STORED_LABELS if is_plain_name or not is_flag else None


def _ends_in(words: list[str], endings: set[str]) -> bool:
    return bool(words) and words[-1] in endings and _AMOUNT_WORDS.isdisjoint(words)


def whole_values(frame: Frame, position: int) -> Floats | None:
    """A numeric column without its gaps, if it has values and all of them are whole."""
    values = np.asarray(frame.reader(position)(0, frame.height), np.float64)
    values = values[~np.isnan(values)]
    return values if len(values) and (values == np.floor(values)).all() else None


def holds_names(frame: Frame, position: int) -> bool:
    """Whether a column of text has a value of its own for nearly every row."""
    codes = frame.codes(position)
    present = np.count_nonzero(codes >= 0)
    distinct = codes.max(initial=-1) + 1
    return bool(
        present >= _LEAST_ROWS_OF_A_COUNTER and distinct >= _SHARE_DISTINCT_IN_NAMES * present
    )


def is_ranking(name: object) -> bool:
    """Ranks are distinct and consecutive like a counter, but they measure something."""
    return not {"rank", "ranking"}.isdisjoint(map(str.lower, _WORDS.findall(str(name))))


def counters(height: int, sample: Floats, low: Floats, high: Floats) -> list[int]:
    """The columns that count rows, from some or all of the `height` rows with those extremes."""
    if height < _LEAST_ROWS_OF_A_COUNTER:
        return []
    columns: Sequence[int] = range(len(low))
    if len(columns) > MOST_COLUMNS_SEARCHED:
        columns = [*columns[:_COLUMNS_AT_AN_END], *columns[-_COLUMNS_AT_AN_END:]]
        low, high = low[columns], high[columns]
    suspects = [
        (column, highest - lowest + 1)
        for column, lowest, highest in zip(columns, low.tolist(), high.tolist(), strict=True)
        # Half of a counter's rows may be blank.
        if lowest.is_integer() and height // 2 <= highest - lowest < _MOST_NUMBERS_PER_ROW * height
    ]
    if not suspects:
        return []
    ordered = sample.T.take([column for column, _ in suspects], axis=0)
    ordered.sort()
    repeats = np.add.reduce(ordered[:, 1:] == ordered[:, :-1], axis=1).tolist()
    return [
        column
        for (column, numbers), repeated in zip(suspects, repeats, strict=True)
        if repeated <= _SHARE_OF_REPEATS_IN_A_COUNTER * _repeats_by_chance(len(sample), numbers)
        and _is_counter(sample[:, column], numbers, repeated)
    ]


def _repeats_by_chance(count: int, numbers: float) -> float:
    """Among `count` draws from so many equally likely numbers. Any other odds give more."""
    return count + numbers * math.expm1(-count / numbers)


def _is_counter(values: Floats, numbers: float, repeats: int) -> bool:
    """Whether whole numbers repeat far less than measurements in so narrow a range are bound to.

    So a sorted population is no counter: nothing makes it repeat.
    """
    values = values[~np.isnan(values)]
    count = len(values)
    if count < _LEAST_ROWS_OF_A_COUNTER or (values != np.floor(values)).any():
        return False
    if repeats == 0 and numbers <= _NUMBERS_PER_ROW_IF_DENSE * count:
        return True
    by_chance = _repeats_by_chance(count, numbers)
    is_sorted = (np.diff(values) > 0).all()
    telling = _TELLING_REPEATS_IF_SORTED if is_sorted else _TELLING_REPEATS
    return by_chance >= telling and repeats < _SHARE_OF_REPEATS_IN_A_COUNTER * by_chance
