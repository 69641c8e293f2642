"""Rules as text that a person can read and pandas' `query` can run."""

import keyword
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from pdcluster.frames.base import Frame
from pdcluster.prepare.traits import SECONDS_PER_DAY, Trait, Unit
from pdcluster.results.describing.amounts import percent
from pdcluster.results.describing.findings import described
from pdcluster.results.describing.tables import Census, text_column

if TYPE_CHECKING:
    from pdcluster.core.describing.conditions import Clause, Condition
    from pdcluster.core.describing.rules import FoundRule

_SMALLEST_IN_FULL, _LARGEST_IN_FULL = 1e-6, 1e16
_SECONDS_IN = {"day": SECONDS_PER_DAY, "hour": 3600, "minute": 60}
_MIRRORED = {">=": "<=", ">": "<"}
_WEAK_SCORE = 0.5  # below this F1 score, a rule is wrong more often than right


def _name(trait: Trait) -> str:
    name = str(trait.name)
    if not name.isidentifier() or keyword.iskeyword(name):
        name = "`" + name.replace("`", "``") + "`"
    return name if trait.element is None else f"{name}[{trait.element}]"


def _literal(level: Any) -> str:
    level = level.item() if isinstance(level, np.generic) else level
    return repr(level if isinstance(level, str | bytes | int | float) else str(level))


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


def _moment(seconds: float, unit: Unit) -> str:
    whole, fraction = divmod(Decimal(repr(seconds)), 1)
    if fraction < 0:
        whole, fraction = whole - 1, fraction + 1
    day, clock = str(np.datetime64(int(whole), "s")).split("T")
    clock = clock + f"{fraction:f}"[1:] if fraction else clock.removesuffix(":00")
    if unit is Unit.TIME_OF_DAY:
        return clock if seconds < SECONDS_PER_DAY else "24:00"
    if unit is Unit.ZONED_DATE:
        return f"{day} {clock} UTC"
    return day if clock == "00:00" else f"{day} {clock}"


def _threshold(condition: "Condition", trait: Trait) -> str:
    if trait.unit is Unit.NUMBER:
        return _number(condition.threshold, trait.float_bits)
    if trait.unit is Unit.DURATION:
        return repr(_duration(condition.threshold))
    return repr(_moment(condition.threshold, trait.unit))


def _on_ranks(condition: "Condition", name: str, levels: Sequence[Any]) -> str:
    """A comparison of ranks, by the last level that it takes."""
    ranks = np.arange(len(levels), dtype=np.float64)[None]
    taken = np.flatnonzero(condition._replace(column=0).holds(ranks))
    if len(taken) == 1:
        return f"{name} == {_literal(levels[taken[0]])}"
    if not len(taken):
        return f"{name} in []"
    if condition.is_lower_bound:
        return f"{name} >= {_literal(levels[taken[0]])}"
    return f"{name} <= {_literal(levels[taken[-1]])}"


def _condition(condition: "Condition", trait: Trait, has_gaps: bool) -> str:
    name = _name(trait)
    if condition.is_comparison:
        if trait.unit in (Unit.BOOLEAN, Unit.ORDERED) or trait.levels:
            text = _on_ranks(condition, name, trait.levels or (False, True))
        else:
            text = f"{name} {condition.operator} {_threshold(condition, trait)}"
        return f"({text} or {name}.isna())" if condition.takes_gaps else text
    if not condition.levels:
        return f"{name}.isna()" if condition.takes_gaps else f"{name}.notna()"
    operator, levels = condition.operator, list(condition.levels)
    if operator == "not in" and not has_gaps and len(trait.levels) <= 2 * len(levels):
        operator, levels = "in", sorted(set(range(len(trait.levels))).difference(levels))
    texts = [_literal(trait.levels[level]) for level in levels]
    # Whether a gap passes != depends on the column's type, while it always passes "not in".
    if len(texts) == 1 and (operator == "in" or not has_gaps):
        return f"{name} {'==' if operator == 'in' else '!='} {texts[0]}"
    return f"{name} {operator} [{', '.join(texts)}]"


def _clause(clause: "Clause", traits: Sequence[Trait], has_gaps: Sequence[bool]) -> list[str]:
    """The text of each condition, with both bounds of a range as one."""
    texts = []
    for column in dict.fromkeys(condition.column for condition in clause):
        own = [condition for condition in clause if condition.column == column]
        own.sort(key=lambda condition: not condition.is_lower_bound)
        trait = traits[column]
        words = [_condition(condition, trait, has_gaps[column]) for condition in own]
        are_bounds = all(each.is_comparison and not each.takes_gaps for each in own)
        is_range = are_bounds and [each.is_lower_bound for each in own] == [True, False]
        if is_range and trait.unit is Unit.NUMBER and not trait.levels:
            words = [f"{_threshold(own[0], trait)} {_MIRRORED[own[0].operator]} {words[1]}"]
        texts += words
    return texts


def _verdict(precision: float, recall: float) -> str:
    is_weak = 2 * precision * recall < _WEAK_SCORE * (precision + recall)
    return (
        f"{'A weak rule: it' if is_weak else 'This'} finds {percent(recall)} of the cluster, and "
        f"{percent(precision)} of the rows that it finds belong to it."
    )


def rule_table(
    library: type[Frame],
    census: Census,
    rules: Sequence["FoundRule"],
    traits: Sequence[Trait],
    has_gaps: Sequence[bool],
) -> Any:
    texts: list[str | None] = []
    sentences = []
    for rule, precision, recall in rules:
        clauses = [_clause(clause, traits, has_gaps) for clause in rule]
        lines = [" and ".join(words) for words in clauses]
        if len(lines) > 1:
            lines = [
                f"({line})" if len(own) > 1 else line
                for line, own in zip(lines, clauses, strict=True)
            ]
        texts.append(" or ".join(lines) or None)
        if lines:
            sentences.append([lines[0], *(f"or {line}" for line in lines[1:])])
            sentences[-1].append(_verdict(precision, recall))
        else:
            sentences.append(["No rule sets it apart."])
    columns = {
        "cluster": census.naming.keys(library),
        "rule": text_column(library, texts),
        "precision": np.array([each.precision for each in rules]),
        "recall": np.array([each.recall for each in rules]),
    }
    return described(library, columns, census, sentences)
