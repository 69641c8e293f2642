"""Telling identifiers, row counters and stored labels from measurements."""

import math
import re
from collections.abc import Hashable, Sequence

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.frames.base import CATEGORICAL, NUMERIC, Frame

IDENTIFIER, STORED_LABELS, ROW_COUNTER = "identifier", "stored labels", "row counter"

_ID_WORDS = {"id", "uid", "uuid", "guid", "idx"}
# Run together with "id", only these make an identifier: `paid`, `humid` and `lipid` are not.
_THINGS = """
    account acct agent article booking branch card case client company contract cust customer
    device doc emp employee entity firm household invoice item loan member movie order passenger
    patient person player policy product record respondent row sample school serial session shop
    site station stock store student subject ticket transaction trip user vendor
""".split()  # noqa: SIM905
_NUMBER_WORDS = {"no", "nr", "num", "number", "key", "code"}
_ID_NAMES = {
    *("index", "level0", "rowindex", "rowname", "rownames", "sku", "ssn", "fips"),
    *("zip", "zipcode", "postcode", "postalcode", "phone", "phonenumber"),
    *(thing + word for thing in _THINGS for word in (*_ID_WORDS, *_NUMBER_WORDS)),
}
# These may be measurements, as NO is in air quality, unless no value repeats.
_ID_NAMES_IF_DISTINCT = {*_NUMBER_WORDS, "#", "row", "obs", "serial", "sno", "srno", "slno", "pid"}
_LABEL_WORDS = {"cluster", "segment", "label", "labels", "kmeans"}
# A sales target or an age group is data, so these must also count from about 0.
_LABEL_NAMES_IF_SMALL = {"class", "target", "group"}
_MOST_CLASSES = 100
# With one of these a name speaks of an amount: `n_segment`, `id_count`, `distance_to_cluster`.
_AMOUNT_WORDS = {"n", "num", "count", "total", "per", "of", "in", "to", "by", "length", "size"}
# Each name above contains one of these, and most measurements' names contain none.
_HINTS = re.compile(
    r"id|ind|level|row|sku|ssn|fips|zip|code|phone|no|nr|num|key|#|obs|serial"
    r"|cluster|segment|label|kmeans|class|target|group"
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
_SHARE_DISTINCT_IN_NAMES = 0.95


def named_like_identifiers(frame: Frame) -> dict[int, str]:
    """The columns whose names and values both say that they identify or label rows."""
    found = {}
    for position in suspicious_names(frame.names):
        reason = _reason_by_name(frame, position)
        if reason is not None:
            found[position] = reason
    return found


def suspicious_names(names: Sequence[Hashable]) -> list[int]:
    """Those worth a closer look. One search through all spares a wide frame a call for each."""
    try:
        lines = "\0".join(names).lower()  # type: ignore[arg-type]
    except TypeError:
        lines = "\0".join(map(str, names)).lower()
    positions, position, searched = [], 0, 0
    for hint in _HINTS.finditer(lines):
        position += lines.count("\0", searched, hint.start())
        searched = hint.start()
        positions.append(position)
    return [position for position in dict.fromkeys(positions) if position < len(names)]


def _reason_by_name(frame: Frame, position: int) -> str | None:
    name = frame.names[position]
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    words = [word.lower() for word in _WORDS.findall(text)]
    spelling = re.sub(r"[\W_]", "", text.lower()) or text.strip()
    is_identifier = spelling in _ID_NAMES or _ends_in(words, _ID_WORDS | {"code"})
    is_identifier |= _ends_in(words[:1], {"id"}) and _AMOUNT_WORDS.isdisjoint(words)
    # The k of `cluster_k4` and the number of `cluster_no` say nothing new.
    is_label = _ends_in([word for word in words if word not in ("k", "no")], _LABEL_WORDS)
    kind = frame.kinds[position]
    if kind in CATEGORICAL:
        # A product's code may well be the category that was meant.
        return IDENTIFIER if not _ID_WORDS.isdisjoint(words) else None
    is_doubtful = spelling in _ID_NAMES_IF_DISTINCT or spelling in _LABEL_NAMES_IF_SMALL
    if kind not in NUMERIC or not (is_identifier or is_label or is_doubtful):
        return None
    values = whole_values(frame, position)
    if values is None:
        return None
    if spelling in _ID_NAMES_IF_DISTINCT:
        return IDENTIFIER if len(np.unique(values)) == len(values) else None
    if spelling in _LABEL_NAMES_IF_SMALL:
        return STORED_LABELS if abs(values.min()) <= 1 and values.max() <= _MOST_CLASSES else None
    return STORED_LABELS if is_label else IDENTIFIER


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


def possible_counters(height: int, low: Floats, high: Floats) -> list[int]:
    """The columns whose extremes are whole numbers, about as far apart as a counter's."""
    if height < _LEAST_ROWS_OF_A_COUNTER:
        return []
    # Half of a counter's rows may be blank.
    suspects = np.nonzero(high >= low + height // 2)[0]
    if not len(suspects):
        return []
    low, high = low[suspects], high[suspects]
    return list(suspects[(low == np.floor(low)) & (high < low + _MOST_NUMBERS_PER_ROW * height)])


def is_counter(values: Floats, low: float, high: float) -> bool:
    """Whether some or all values of a column repeat far less than measurements would.

    Whole measurements within a narrow range are bound to repeat, and least often if all numbers
    are equally likely. So a sorted population is no counter: nothing makes it repeat.
    """
    values = values[~np.isnan(values)]
    count, numbers = len(values), high - low + 1
    if count < _LEAST_ROWS_OF_A_COUNTER or (values != np.floor(values)).any():
        return False
    repeats = np.count_nonzero(np.diff(np.sort(values)) == 0)
    if repeats == 0 and numbers <= _NUMBERS_PER_ROW_IF_DENSE * count:
        return True
    by_chance = count + numbers * math.expm1(-count / numbers)
    is_sorted = (np.diff(values) > 0).all()
    telling = _TELLING_REPEATS_IF_SORTED if is_sorted else _TELLING_REPEATS
    return bool(by_chance >= telling and repeats < _SHARE_OF_REPEATS_IN_A_COUNTER * by_chance)
