"""Tables that print as sentences."""

import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.frames.base import Frame
from pdcluster.frames.naming import Naming
from pdcluster.messages import counted, named
from pdcluster.prepare.encodings import level_text
from pdcluster.results.base import Carrier
from pdcluster.results.describing.amounts import percent

_MOST_CLUSTERS_PRINTED = 30  # several screens
_WIDTH = 100


class Headcount(NamedTuple):
    """The rows behind a description."""

    naming: Naming
    sizes: Ints  # in rows
    shares: Floats  # of the weight of all rows that count
    is_weighted: bool
    noise: int  # rows that the fit put in no cluster
    unlabelled: int  # other rows without a label
    copies: list[Hashable]  # columns that hold the labels again

    def name(self, code: int) -> str:
        label = self.naming.labels[code]
        return label if isinstance(label, str) else f"Cluster {level_text(label)}"

    def heading(self, code: int) -> str:
        share = percent(self.shares[code]) + (" by weight" if self.is_weighted else "")
        return f"{self.name(code)} ({counted(int(self.sizes[code]), 'row')}, {share})"

    def notes(self) -> list[str]:
        notes = []
        if self.noise:
            notes.append(f"The figures include {counted(self.noise, 'row')} of noise.")
        if self.unlabelled:
            notes.append(f"Left out: {counted(self.unlabelled, 'row')} without a label.")
        if self.copies:
            notes.append(f"Left out: {named('column', self.copies)}, with the labels' own groups.")
        return notes


@dataclass(frozen=True, eq=False)
class Description:
    headcount: Headcount
    sentences: list[list[str]]  # for each cluster
    unchanged: Any  # the table as it was made


def text_column(library: type[Frame], texts: Sequence[str | None]) -> Any:
    """Values for a table, which are of the library's text type even if all are missing."""
    rows = np.array([-1 if text is None else row for row, text in enumerate(texts)], np.int64)
    return library(library.table({"": [*(text or "" for text in texts), ""]})).column(0, rows)


class DescriptionTable(Carrier):
    """The table from `explain` or `rules`: a real DataFrame that prints as sentences.

    Any operation, such as ``head(20)``, gives a plain frame, which prints as a table.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [21, 25, 64, 70]}).cluster.rules(["young"] * 2 + ["old"] * 2)
    >>> table.sentences["old"][0], table.headings["old"]
    ('age >= 50', 'old (2 rows, 50%)')
    """

    @property
    def sentences(self) -> dict[Any, list[str]]:
        """For each cluster's label, the lines that are printed under its heading."""
        description: Description = self._payload
        lines = map(list, description.sentences)
        return dict(zip(description.headcount.naming.labels, lines, strict=True))

    @property
    def headings(self) -> dict[Any, str]:
        """For each cluster's label, its name, rows and share."""
        headcount: Headcount = self._payload.headcount
        return {
            label: headcount.heading(code) for code, label in enumerate(headcount.naming.labels)
        }

    @property
    def notes(self) -> list[str]:
        """What is printed after the clusters: noise, and rows and columns that were left out."""
        headcount: Headcount = self._payload.headcount
        return headcount.notes()

    def _printed(self) -> tuple[list[tuple[str, list[str]]], list[str]] | None:
        """Headings with their lines, and the notes; None if the table was edited in place."""
        if not self._plain().equals(self._payload.unchanged):
            return None
        sections = list(zip(self.headings.values(), self.sentences.values(), strict=True))
        notes = self.notes
        if (hidden := len(sections) - _MOST_CLUSTERS_PRINTED) > 0:
            notes.insert(0, f"And {counted(hidden, 'more cluster')}, in .sentences and the table.")
        return sections[:_MOST_CLUSTERS_PRINTED], notes

    def __repr__(self) -> str:
        if (printed := self._printed()) is None:
            return repr(self._plain())
        sections, notes = printed
        wrapper = textwrap.TextWrapper(
            _WIDTH, "  ", "      ", break_long_words=False, break_on_hyphens=False
        )
        blocks = ["\n".join([heading, *map(wrapper.fill, lines)]) for heading, lines in sections]
        return "\n\n".join([*blocks, "\n".join(notes)] if notes else blocks)

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self, **_: Any) -> str | None:
        plain = self._plain()
        table: str | None = plain._repr_html_() if hasattr(plain, "_repr_html_") else None
        if (printed := self._printed()) is None:
            return table
        sections, notes = printed
        parts = []
        for heading, lines in sections:
            items = "".join(f"<li>{escape(line)}</li>" for line in lines)
            parts.append(f"<p><strong>{escape(heading)}</strong></p><ul>{items}</ul>")
        parts += [f"<p>{escape(note)}</p>" for note in notes]
        if table is not None:
            parts.append(f"<details><summary>As a table</summary>{table}</details>")
        # Without these classes a notebook would typeset whatever stands between two $ signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
