"""Text that prints well in a terminal and in a notebook."""

import textwrap
from collections.abc import Mapping
from html import escape
from typing import Self, TypeAlias

import pandas as pd

from pdcluster.core.distances.metrics import Metric
from pdcluster.messages import joined
from pdcluster.prepare.measuring import column_weights_of
from pdcluster.prepare.recipe import Recipe

Section: TypeAlias = Mapping[str, str] | tuple[str, pd.DataFrame]

# As pandas prints a frame: a terminal's width, and about a screenful.
_WIDTH, _MOST_ROWS, _MOST_COLUMNS = 88, 60, 40
_POLICIES = {
    "drop": "rows dropped",
    "median": "filled with medians",
    "pairwise": "skipped in pairs",
}


class Printout(str):
    """A string that shows itself without quotes, and as HTML in a notebook."""

    _html: str

    @classmethod
    def of(cls, title: str, *sections: Section) -> Self:
        """Each section is either named facts, or a heading and its table."""
        texts, html = [title], [f"<p><strong>{escape(title)}</strong></p>"]
        for section in sections:
            if isinstance(section, Mapping):
                texts.append(_facts_as_text(section))
                html.append(_facts_as_html(section))
                continue
            heading, table = section
            text = table.to_string(max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS, line_width=_WIDTH)
            texts.append(f"\n{heading}:\n{text}\n")
            html.append(f"<p>{escape(heading)}</p>")
            html.append(table.to_html(max_rows=_MOST_ROWS, max_cols=_MOST_COLUMNS))
        printout = cls("\n".join(texts).replace("\n\n\n", "\n\n"))
        # The classes keep MathJax from typesetting whatever stands between two dollar signs.
        printout._html = f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html)}</div>'
        return printout

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self._html


def _facts_as_text(facts: Mapping[str, str]) -> str:
    indent = max(map(len, facts)) + 2
    return "\n".join(
        textwrap.fill(
            value,
            _WIDTH,
            initial_indent=f"{name}:".ljust(indent),
            subsequent_indent=" " * indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for name, value in facts.items()
    )


def _facts_as_html(facts: Mapping[str, str]) -> str:
    left = 'style="text-align: left"'
    rows = (
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(value)}</td></tr>"
        for name, value in facts.items()
    )
    return f'<table style="margin-top: 1em">{"".join(rows)}</table>'


def describe_preparation(recipe: Recipe, metric: Metric, most: int) -> dict[str, str]:
    """Lines for a print-out, each of which names up to `most` columns."""
    facts = {"Columns": joined([str(name) for name in recipe.features], most)}
    if recipe.left_out:
        left_out = [f"{name} ({why})" for name, why in recipe.left_out.items()]
        facts["Left out"] = joined(left_out, most)
    for step in recipe.steps:
        facts |= step.describe(recipe.layout, most)
    facts.setdefault("Scaling", "none")
    if (largest := recipe.largest_share) is not None:
        facts["Variance"] = f"{largest.feature} holds {largest.share:.1%} of it"
    weights = column_weights_of(metric, recipe.layout)
    if unusual := [f"{name} {weight:g}" for name, weight in weights.items() if weight != 1]:
        facts["Column weights"] = joined(unusual, most)
    if recipe.missing in _POLICIES and not (
        metric.definition.mixed and recipe.missing == "pairwise"
    ):
        facts["Missing"] = _POLICIES[recipe.missing]
    return facts
