"""Rules as text that a person can read and pandas' `query` can run."""

import keyword
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from pdcluster.core.arrays import Floats
from pdcluster.frames.base import Frame
from pdcluster.prepare.traits import SECONDS_PER_DAY, Trait, Unit
from pdcluster.results.describing.amounts import percent
from pdcluster.results.describing.findings import described
from pdcluster.results.describing.tables import Headcount, text_column

if TYPE_CHECKING:
    from pdcluster.core.describing.conditions import Clause, Condition, Rule
    from pdcluster.core.describing.rules import FoundRule

_SMALLEST_IN_FULL, _LARGEST_IN_FULL = 1e-6, 1e16
_SECONDS_IN = {"day": SECONDS_PER_DAY, "hour": 3600, "minute": 60}
_MIRRORED = {">=": "<=", ">": "<"}
_WEAK_SCORE = 0.5  # below this F1 score, a rule is wrong more often than right
_WEAK_GAIN = 0.25  # of the way from the precision of a guess to 1
_NO_RULE = "No rule sets it apart."


class Column(NamedTuple):
    """What the wording of a condition needs to know of all the frame's rows."""

    trait: Trait
    has_gaps: bool
    is_flag: bool  # whether it holds only 0 and 1
    low: float

    @classmethod
    def of(cls, trait: Trait, values: Floats) -> Self:
        is_gap = np.isnan(values)
        is_flag = trait.unit is Unit.NUMBER and (is_gap | (values == 0) | (values == 1)).all()
        return cls(trait, bool(is_gap.any()), bool(is_flag), float(np.fmin.reduce(values)))


def _name(trait: Trait) -> str:
    name = str(trait.name)
    if not name.isidentifier() or keyword.iskeyword(name):
        name = "`" + name.replace("`", "``") + "`"
    return name if trait.element is None else f"{name}[{trait.element}]"


def _has_literal(level: Any) -> bool:
    """An interval from `pd.cut` has none, and is matched by its text."""
    return isinstance(level, str | bytes | int | float | np.integer | np.floating | np.bool_)


def _literal(level: Any) -> str:
    if not _has_literal(level):
        return repr(str(level))
    return repr(level.item() if isinstance(level, np.generic) else level)


def _among(name: str, operator: str, levels: Sequence[Any], may_be_equality: bool = True) -> str:
    subject = name if all(map(_has_literal, levels)) else f"{name}.astype('object').astype('str')"
    texts = list(map(_literal, levels))
    if len(texts) == 1 and may_be_equality:
        return f"{subject} {'==' if operator == 'in' else '!='} {texts[0]}"
    return f"{subject} {operator} [{', '.join(texts)}]"


def _number(value: float, float_bits: int = 64) -> str:
    """The shortest text that gives this value in the column's own type."""
    own = np.dtype(f"float{float_bits}").type(value + 0.0)
    if value == 0 or _SMALLEST_IN_FULL <= abs(value) < _LARGEST_IN_FULL:
        return np.format_float_positional(own, trim="-")
    return np.format_float_scientific(own, trim="-")


def _duration(seconds: float) -> str:
    for name, length in _SECONDS_IN.items():
        if seconds % length == 0:
            count = int(seconds // length)
            return f"{count} {name}{'' if count == 1 else 's'}"
    return f"{np.format_float_positional(seconds, trim='-')} seconds"


def _moment(seconds: float, trait: Trait) -> str:
    moment, fraction = trait.moment(seconds), Decimal(repr(seconds)) - math.floor(seconds)
    clock = moment.strftime("%H:%M:%S")
    clock = clock + f"{fraction:f}"[1:] if fraction else clock.removesuffix(":00")
    if trait.unit is Unit.TIME_OF_DAY:
        return clock if seconds < SECONDS_PER_DAY else "24:00"
    day = moment.strftime("%Y-%m-%d")
    if trait.zone is not None:  # the offset leaves no doubt, even on a night when clocks go back
        return f"{day} {clock}{moment.isoformat().partition('T')[2][len('00:00:00') :]}"
    return day if clock == "00:00" else f"{day} {clock}"


def _threshold(condition: "Condition", trait: Trait) -> str:
    if trait.unit is Unit.NUMBER:
        return _number(condition.threshold, trait.float_bits)
    if trait.unit is Unit.DURATION:
        return repr(_duration(condition.threshold))
    return repr(_moment(condition.threshold, trait))


def _on_ranks(bounds: Sequence["Condition"], name: str, levels: Sequence[Any]) -> str:
    """One bound or two on ranks, by the outermost levels that they take."""
    ranks = np.arange(len(levels), dtype=np.float64)[None]
    holds = [bound._replace(column=0).holds(ranks) for bound in bounds]
    taken = [levels[rank] for rank in np.flatnonzero(np.all(holds, axis=0)).tolist()]
    if len(taken) <= len(bounds) or not all(map(_has_literal, levels)):
        return _among(name, "in", taken)
    lower, upper = f"{name} >= {_literal(taken[0])}", f"{name} <= {_literal(taken[-1])}"
    return " and ".join(lower if bound.is_lower_bound else upper for bound in bounds)


def _comparison(condition: "Condition", column: Column) -> str:
    trait, name = column.trait, _name(column.trait)
    if trait.unit in (Unit.BOOLEAN, Unit.ORDERED) or column.is_flag:
        flags = (False, True) if trait.unit is Unit.BOOLEAN else (0, 1)
        return _on_ranks([condition], name, trait.levels or flags)
    # "At most 0" would make a reader wonder about negative counts.
    is_zero = condition.operator == "<=" and condition.threshold == 0 == column.low
    return f"{name} {'==' if is_zero else condition.operator} {_threshold(condition, trait)}"


def _condition(condition: "Condition", column: Column) -> str:
    name, all_levels = _name(column.trait), column.trait.levels
    if condition.is_comparison:
        text = _comparison(condition, column)
        return f"({text} or {name}.isna())" if condition.takes_gaps else text
    if not condition.levels:
        return f"{name}.isna()" if condition.takes_gaps else f"{name}.notna()"
    operator, levels = condition.operator, list(condition.levels)
    if operator == "not in" and not column.has_gaps and len(all_levels) <= 2 * len(levels):
        operator, levels = "in", sorted(set(range(len(all_levels))).difference(levels))
    # Whether a gap passes != depends on the column's type, while it always passes "not in".
    may_be_equality = operator == "in" or not column.has_gaps
    return _among(name, operator, [all_levels[level] for level in levels], may_be_equality)


def _range(lower: "Condition", upper: "Condition", column: Column) -> str:
    """The two bounds treat gaps alike."""
    trait, name = column.trait, _name(column.trait)
    if trait.unit is Unit.ORDERED:
        text = _on_ranks([lower, upper], name, trait.levels)
    elif trait.unit is Unit.NUMBER:
        start = f"{_threshold(lower, trait)} {_MIRRORED[lower.operator]}"
        text = f"{start} {name} {upper.operator} {_threshold(upper, trait)}"
    else:
        text = f"{_comparison(lower, column)} and {_comparison(upper, column)}"
    if not lower.takes_gaps:
        return text
    return f"(({text}) or {name}.isna())" if " and " in text else f"({text} or {name}.isna())"


def _clause(clause: "Clause", columns: Mapping[int, Column]) -> list[str]:
    """The text of each condition, with both bounds of a range as one."""
    texts = []
    for number in dict.fromkeys(condition.column for condition in clause):
        own = [condition for condition in clause if condition.column == number]
        own.sort(key=lambda condition: not condition.is_lower_bound)
        are_bounds = all(each.is_comparison for each in own)
        if are_bounds and [each.is_lower_bound for each in own] == [True, False]:
            takes_gaps = all(each.takes_gaps for each in own)
            lower, upper = (each._replace(takes_gaps=takes_gaps) for each in own)
            texts.append(_range(lower, upper, columns[number]))
        else:
            texts += [_condition(each, columns[number]) for each in own]
    return texts


def _lines(rule: "Rule", columns: Mapping[int, Column]) -> list[str]:
    """One for each clause. Joined by spaces, they are the rule."""
    lines: list[str] = []
    for clause in rule:
        line = " and ".join(_clause(clause, columns))
        if len(rule) > 1 and " and " in line:
            line = f"({line})"
        lines.append(f"or {line}" if lines else line)
    return lines


def _verdict(precision: float, recall: float, share: float) -> str:
    is_weak = 2 * precision * recall < _WEAK_SCORE * (precision + recall)
    is_weak |= precision - share < _WEAK_GAIN * (1 - share)
    return (
        f"{'A weak rule: it' if is_weak else 'This'} finds {percent(recall)} of the cluster, and "
        f"{percent(precision)} of the rows that it finds belong to it."
    )


def rule_table(
    library: type[Frame],
    headcount: Headcount,
    rules: Sequence["FoundRule"],
    columns: Mapping[int, Column],
) -> Any:
    """`columns` are those that the rules use, by their numbers."""
    texts, sentences = [], []
    for (rule, precision, recall), share in zip(rules, headcount.shares, strict=True):
        lines = _lines(rule, columns)
        texts.append(" ".join(lines) or None)
        sentences.append([*lines, _verdict(precision, recall, share)] if rule else [_NO_RULE])
    table = {
        "cluster": headcount.naming.keys(library),
        "rule": text_column(library, texts),
        "precision": np.array([each.precision for each in rules]),
        "recall": np.array([each.recall for each in rules]),
    }
    return described(library, table, headcount, sentences)
