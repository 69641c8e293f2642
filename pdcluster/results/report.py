"""Text that prints well in a terminal and in a notebook."""

import textwrap
from collections.abc import Mapping
from html import escape
from typing import Self, TypeAlias

import pandas as pd

from pdcluster.frames.features import Recipe

Section: TypeAlias = Mapping[str, str] | tuple[str, pd.DataFrame]

_WIDTH = 88
_MOST_ROWS, _MOST_COLUMNS = 60, 40
_SCALINGS = {
    None: "none",
    "standard": "mean 0, standard deviation 1",
    "robust": "median 0, interquartile range 1",
    "range": "from 0 to 1",
}


class Report(str):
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
        report = cls("\n".join(texts).replace("\n\n\n", "\n\n"))
        # The classes keep MathJax from typesetting whatever stands between two dollar signs.
        report._html = f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html)}</div>'
        return report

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


def describe_recipe(recipe: Recipe, most: int) -> dict[str, str]:
    def joined(items: list[str]) -> str:
        return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" * (len(items) > most))

    facts = {"Columns": joined([str(name) for name in recipe.columns])}
    if recipe.left_out:
        facts["Left out"] = joined([f"{name} ({why})" for name, why in recipe.left_out.items()])
    facts["Scaling"] = _SCALINGS[recipe.scaling]
    if recipe.missing != "raise":
        facts["Missing"] = "rows dropped" if recipe.missing == "drop" else "filled with medians"
    return facts
