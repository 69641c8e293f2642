"""Numbers and dates that were read as text, and would otherwise be misused unnoticed."""

import re

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.frames.base import Frame
from pdcluster.messages import MOST_LISTED

_ROWS_SAMPLED = 200  # tells a majority from a minority, and takes well under a millisecond
_MOST_UNITS = 3  # "5 apples, 2 pears, ..." is prose, and no column of one quantity
# A column with this many different numbers and hardly any other word is numbers, even if most
# rows hold that word, as they may hold "pending".
_LEAST_NUMBERS_BESIDE_MARKERS, _MOST_MARKERS = 5, 2
_NO_VALUE = re.compile(
    r"""
    \W* | \#?n[./]?\ ?[ad]\.? | nan | null | none | nil | missing | unknown | tb[ad] | not\ \w+
    | \#.*[!?] | <?\s*(l?lo[dq]|[bm]?dl)  # a spreadsheet's error; below a limit of detection
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = re.compile(
    r"""
    [(<>~'"=\s]* [-+−]?
    ( ( [A-Z]{0,3} [$€£¥₹₩₽₺₪฿₫₦₱] | USD | EUR | GBP | CHF | JPY | CAD | AUD | INR | CNY | SEK | NOK
      | DKK | PLN | BRL | ZAR | MXN ) \s?
    | ( Rs | Rp | RM | R | [kK]r | Fr | Ksh | zł ) ( \.\s? | \s )
    )? [-+−]?
    ( (?P<decimal> \d* [.,] \d+ ) | \d+ \.?          # 3.5, 3,5 and 12
    | \d{1,3} ( [,.'\u2019\s] \d{2,3} )* [,.'\u2019\s] \d{3} ( [.,] \d+ )?  # 1,200 and 1 200,5
    ) ( [eE] [-+−]? \d+ )?
    # Right after a whole number only well-known units count: "2nd", "4WD" and "3B" are words.
    ( \s? ( [%$€£¥₹kKM] | °[CF]? | [kmcµn]?m[²³]? | [kmµ]?g | m?[slLAV] | [kMG]?(Wh?|Hz|B|Pa)
          | h | hrs? | min | yrs? | lbs? | oz | ft | mph | km/h | k?cal | hp | ppm | bn )
    | (?(decimal)\s?|\s) (?P<unit> [^\d\s]{1,7} )
    )? [-)*"\s]*
    """,
    re.VERBOSE,
)
# Answers and bins: "1. Married", "2 - often", "<=3cm". So few, each so often, are categories.
_MOST_LEVELS, _LEAST_ROWS_PER_LEVEL = 12, 4
_NUMBERED_ANSWER = re.compile(r"\d{1,2}[.):]\s+[^\W\d]")
_BIN = re.compile(r"[<>≤≥]|.*\d\s*\+$|[\d.]+\s*[-\u2013]\s*\d")
_DECIMAL_MARK = re.compile(r"\d[.,]\d")
_CODE = re.compile(r"0\d+")
_VECTOR = re.compile(r"\s*[\[{]\s*(-?[\d.]+(e[-+]?\d+)?[,\s]+){2}")
_DATE = re.compile(
    r"""
    \s* ( [12]\d{3} [-/.] [01]?\d [-/.] [0-3]?\d                 # 2024-03-31
        | [0-3]?\d [-/.] [0-3]?\d [-/.] [12]\d{3} | [0-3]?\d / [0-3]?\d / \d\d  # 31.03.2024
        | ( [0-3]?\d [- ] MONTH [- ] | MONTH [ ] [0-3]?\d ,? [ ] ) (\d\d){1,2}  # 31 Mar 2024
        ) ( [T ] \d?\d : \d\d .* )? \s*
    """.replace("MONTH", r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"),
    re.IGNORECASE | re.VERBOSE,
)
HOW_TO_PARSE_DATES = "with pd.to_datetime, or .str.to_datetime() in polars"


def is_plain_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text.strip()) is not None


def refuse_numbers_as_text(frame: Frame, position: int, takes_categories: bool) -> None:
    """Raise if most values of a text column spell numbers, unless they are codes or bins."""
    name = frame.names[position]
    texts = [text for text in _sample(frame, position) if not _NO_VALUE.fullmatch(text)]
    if texts and all(map(_VECTOR.match, texts)):
        raise ValueError(
            f"Column {name!r} is text that spells vectors, as a CSV file stores them. Convert it "
            f"to lists (json.loads, or .str.json_decode() in polars), or pass exclude=[{name!r}]. "
            "Dask turns lists into text unless its setting 'dataframe.convert-string' is False."
        )
    if not _are_mostly_numbers(texts):
        return
    # The value to blame may be one in a million, so look for it among all the distinct ones.
    distinct = _as_texts(frame, position, _distinct_rows(frame, position))
    if any(map(_CODE.fullmatch, distinct)):  # no measurement is written with leading zeros
        return
    is_few = len(distinct) <= min(_MOST_LEVELS, frame.height / _LEAST_ROWS_PER_LEVEL)
    if is_few and _are_levels(distinct, takes_categories):
        return
    odd = next((text for text in distinct if not is_plain_number(text)), None)
    top = _as_texts(frame, position, np.arange(min(frame.height, MOST_LISTED)))
    raise ValueError(
        f"Column {name!r} is text, but most of its values are numbers; it holds "
        f"{distinct[0] if odd is None else odd!r}. {_remedy(odd, top)}. If it holds "
        f"categories, give it a categorical type; if it is no feature, pass exclude=[{name!r}]."
    )


def spells_dates(frame: Frame, position: int) -> bool:
    """Whether a text column holds dates, and too many for the waves of a survey."""
    texts = {text for text in _sample(frame, position) if not _NO_VALUE.fullmatch(text)}
    if not texts or not all(map(_DATE.fullmatch, texts)):
        return False
    return len(texts) > min(_MOST_LEVELS, frame.height / _LEAST_ROWS_PER_LEVEL)


def _are_levels(distinct: list[str], takes_categories: bool) -> bool:
    """A single "<5" or "10+" among plain numbers is a censored count, and no bin."""
    plain = sum(map(is_plain_number, distinct))
    if all(map(_NUMBERED_ANSWER.match, distinct)) or (not plain and any(map(_BIN.match, distinct))):
        return True
    return takes_categories and not plain and not any(map(_DECIMAL_MARK.search, distinct))


def _are_mostly_numbers(texts: list[str]) -> bool:
    matches = {text: _NUMBER.fullmatch(text) for text in set(texts)}
    numbers = {text: match for text, match in matches.items() if match}
    if len({number["unit"] for number in numbers.values()}) > _MOST_UNITS:
        return False
    markers = len(matches) - len(numbers)
    if len(numbers) >= _LEAST_NUMBERS_BESIDE_MARKERS and markers <= _MOST_MARKERS:
        return True
    return 2 * sum(text in numbers for text in texts) > len(texts)


def _remedy(odd: str | None, top: list[str]) -> str:
    if odd is None:
        return "Convert it to numbers (pd.to_numeric, or .str.strip_chars().cast(pl.Float64))"
    if _NUMBER.fullmatch(odd):
        return (
            "Read the file with its decimal mark and thousands separator (decimal= and thousands= "
            "in pandas, decimal_comma= in polars), or strip other signs and convert it to numbers"
        )
    remedy = (
        "If that marks a missing value, say so (na_values= in pandas, null_values= in polars); "
        "if it is a slip, correct it"
    )
    if odd in top:
        remedy += "; if the file has a title row or a second header, skip it (skiprows, skip_rows)"
    return remedy


def _sample(frame: Frame, position: int) -> list[str]:
    def spaced(rows: range | Ints) -> list[str]:
        step = len(rows) // _ROWS_SAMPLED + 1
        return _as_texts(frame, position, np.asarray(rows[::step], np.int64))

    texts = spaced(range(frame.height))
    if frame.height > _ROWS_SAMPLED and all(map(_NO_VALUE.fullmatch, texts)):
        return spaced(_distinct_rows(frame, position))
    return texts


def _as_texts(frame: Frame, position: int, rows: Ints) -> list[str]:
    values = (value for value in frame.values(position, rows) if value is not None)
    return [value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values]


def _distinct_rows(frame: Frame, position: int) -> Ints:
    """The row at which each value first appears, ascending."""
    return np.sort(np.unique(frame.codes(position), return_index=True)[1])
