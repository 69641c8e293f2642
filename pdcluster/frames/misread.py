"""Signs that a file was read with the wrong options, which would otherwise go unnoticed."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.base import Frame, Kind

_ROWS_SAMPLED = 200
_LEAST_ROWS_WITH_A_TOTAL = 8
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+|_level_\d+)?|__index_level_\d+__")
# What pandas and polars make of an empty header cell.
_UNNAMED = re.compile(rf"\s*|Unnamed: \d+|_duplicated_\d+|{_SAVED_INDEX.pattern}")
_NO_VALUE = re.compile(
    r"\W*|#?n[./]? ?[ad]\.?|nan|null|none|nil|missing|unknown|tb[ad]|not \w+|#.*[!?]", re.IGNORECASE
)
_NUMBER = re.compile(
    r"""
    [(<>~'"=\s]* [-+−]?
    ( ([$€£¥₹] | USD | EUR | GBP | CHF | JPY | CAD | AUD | INR | R\$) \s? )? [-+−]?
    ( \d* [.,]? \d+ | \d+ \.                          # 12, 3.5 and 3,5
    | \d{1,3} ( [,.'\u2019\s] \d{2,3} )* [,.'\u2019\s] \d{3} ( [.,] \d+ )?  # 1,200 and 1 200,5
    ) ( [eE] [-+−]? \d+ )?
    # Without a space only well-known units count: "2nd", "4WD" and "3B" are words.
    ( \s? ( [%$€£¥₹kKM] | °[CF]? | [kmc]?m[²³]? | [km]?g | m?[sl]
          | h | min | lbs? | ft | [kMG]B | bn )
    | \s (?P<unit> [^\d\s]{1,7} )
    )? [-)*"\s]*
    """,
    re.VERBOSE,
)


def leftovers(frame: Frame) -> dict[int, str]:
    """The unnamed columns that saving a file added, and what each is. Others hold data."""
    found: dict[int, str] = {}
    for position, name in enumerate(frame.names):
        if type(name) is str and name[:1] not in "U_ \t":  # spares a wide frame the pattern
            continue
        header = name[0] if isinstance(name, tuple) else name
        if not isinstance(header, str) or not _UNNAMED.fullmatch(header):
            continue
        is_leading = len(found) == position
        if is_leading or _SAVED_INDEX.fullmatch(header):
            found[position] = "saved index"
        elif (distinct := frame.codes(position).max(initial=-1) + 1) == 0:
            found[position] = "empty"
        elif (
            not header.strip() and frame.kinds[position] is Kind.EXACT and distinct == frame.height
        ):
            found[position] = "saved index"
    return found


def refuse_unsplit(frame: Frame) -> None:
    """Raise if the header was not split into columns."""
    name = frame.names[0] if len(frame.names) == 1 else None
    if not isinstance(name, str):
        return
    # A column of numbers may well be called "Income, USD".
    if separator := re.search(r"[;\t|,]" if frame.kinds[0] is Kind.TEXT else r"[;\t|]", name):
        raise ValueError(
            f"The frame's only column is named {name[:60]!r}, so the file was probably read with "
            f"the wrong separator. Read it with {separator[0]!r} (sep= in pandas, separator= in "
            "polars), or name the column in columns= if it is right."
        )


def is_headerless(names: Sequence[Hashable], low: Floats, high: Floats) -> bool:
    """Whether the names of columns with those extremes are one more row of their values."""
    if len(names) < 3 or not all(
        isinstance(name, str) and _is_plain_number(name) for name in names
    ):
        return False
    row, reach = np.array(names, np.float64), high - low
    # Years, wavelengths and counted columns rise from name to name.
    return bool((np.diff(row) <= 0).any() and ((low - reach <= row) & (row <= high + reach)).all())


def ends_in_totals(points: Floats, high: Floats) -> bool:
    """Whether in most columns the last value is the largest, and the sum of the others."""
    last = points[-1]
    is_largest = last == high
    if len(points) < _LEAST_ROWS_WITH_A_TOTAL or 2 * np.count_nonzero(is_largest) <= len(last):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        is_sum = np.abs(np.nansum(points[:-1], axis=0) - last) < 1e-9 * last
    return 2 * int(np.count_nonzero(is_sum & is_largest)) > max(len(last), 2)


def _distinct_rows(frame: Frame, position: int) -> Ints:
    """The row at which each value first appears, ascending."""
    return np.sort(np.unique(frame.codes(position), return_index=True)[1])


def _sample_texts(frame: Frame, position: int) -> list[str]:
    def sample(rows: range | Ints) -> list[str]:
        spaced = np.asarray(rows[:: len(rows) // _ROWS_SAMPLED + 1], np.int64)
        values = (value for value in frame.values(position, spaced) if value is not None)
        return [
            value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values
        ]

    texts = sample(range(frame.height))
    if frame.height > _ROWS_SAMPLED and all(_NO_VALUE.fullmatch(text) for text in texts):
        texts = sample(_distinct_rows(frame, position))
    return texts


def _is_plain_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text.strip()) is not None


def refuse_numbers_as_text(frame: Frame, position: int) -> None:
    """Raise if most values of a text column spell numbers."""
    values = [text for text in _sample_texts(frame, position) if not _NO_VALUE.fullmatch(text)]
    numbers = [found for text in values if (found := _NUMBER.fullmatch(text))]
    if 2 * len(numbers) <= len(values) or len({number["unit"] for number in numbers}) > 3:
        return
    # The value to blame may be one in a million, so look for it among all the distinct ones.
    distinct = frame.values(position, _distinct_rows(frame, position))
    texts = (str(value) for value in distinct if value is not None)
    odd = next((text for text in texts if not _is_plain_number(text)), None)
    top = [str(value) for value in frame.values(position, np.arange(min(frame.height, 5)))]
    if odd is None:
        fix = "Convert it to numbers (pd.to_numeric, or .str.strip_chars().cast(pl.Float64))"
    elif _NUMBER.fullmatch(odd):
        fix = (
            "Read the file with its decimal mark and thousands separator (decimal= and thousands= "
            "in pandas, decimal_comma= in polars), or strip other signs and convert it to numbers"
        )
    else:
        fix = (
            "If that marks a missing value, say so (na_values= in pandas, null_values= in polars); "
            "if it is a slip, correct it"
        )
        if odd in top:
            fix += "; if the file has a title row or a second header, skip it (skiprows, skip_rows)"
    name = frame.names[position]
    raise ValueError(
        f"Column {name!r} is text, but most of its values are numbers; it holds "
        f"{numbers[0][0] if odd is None else odd!r}. {fix}. If it is no feature, pass "
        f"exclude=[{name!r}]."
    )
