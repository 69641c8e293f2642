"""What a report says, as plain text and numbers."""

from typing import NamedTuple


class Cell(NamedTuple):
    text: str
    background: str = ""  # CSS colours
    ink: str = ""


class Grid(NamedTuple):
    """A table. If it has `names`, they head its rows."""

    headings: list[str]
    names: list[str] | None
    rows: list[list[Cell]]


class Finding(NamedTuple):
    sentence: str
    column: str  # with which the sentence starts, if with any


class Separation(NamedTuple):
    """From a cluster's silhouette widths."""

    width: float  # their mean
    misplaced: float  # the share that is negative
    neighbor: str  # the cluster that is most often next best


class Cluster(NamedTuple):
    name: str
    color: str
    size: int
    share: float
    findings: list[Finding]  # strongest first
    rule: list[str]  # its lines; none if there is no rule
    verdict_on_rule: str
    separation: Separation | None  # None for a single cluster, or one of a single row
    typical: Grid | None


class Quality(NamedTuple):
    width: float  # the mean silhouette
    sampled: int | None  # the rows that it was measured on, if not all
    r2: float | None


class Content(NamedTuple):
    title: str | None
    height: int
    is_weighted: bool
    clusters: list[Cluster]
    notes: list[str]  # on rows and columns that were left out
    quality: Quality | None
    scatter: bytes  # a PNG file
    is_projected: bool  # whether its axes are principal components
    has_grey_rows: bool  # whether it shows any that are in no cluster
    comparison: Grid
    comparison_notes: list[str]
    set_up: dict[str, str]
