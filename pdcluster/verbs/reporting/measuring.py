"""How a report measures the rows, for its silhouette, its picture and its typical rows."""

from typing import Any

from pdcluster.frames.base import ARITHMETIC, Kind
from pdcluster.prepare.options import Options
from pdcluster.verbs.reading.described import read_described
from pdcluster.verbs.reading.labelled import GivenLabels, Labelled, read_labelled

COLUMN_CHOICE = ("columns", "exclude", "row_names")


def measured_rows(
    frame: Any,
    labels: Any,
    given: GivenLabels,
    options: Options,
    metric: object,
    p: object,
    weights: Any,
) -> Labelled:
    """Plain labels on a frame with gaps or without numbers still get a page, which says how."""
    choice = {name: options[name] for name in COLUMN_CHOICE if name in options}
    asked = dict(options)
    if given.fitted is not None:  # what describes the clusters need not be what made them
        asked = {name: value for name, value in options.items() if name not in choice}
    elif metric != "gower":
        traits = read_described(frame, labels, weights, choice).traits
        kinds = {traits.frame.kinds[position] for position in traits.positions}
        is_unspecified = metric is None and options.get("columns") is None
        if is_unspecified and kinds.isdisjoint((*ARITHMETIC, Kind.VECTOR)):
            metric = "gower"
            asked["columns"] = [traits.frame.names[position] for position in traits.positions]
        elif asked.get("missing") is None and traits.measured:
            # Dropping rows could lose a cluster whose very mark is a gap.
            asked["missing"] = "median" if traits.held().extremes.has_any_gap else None
    return read_labelled(frame, labels, asked, metric, p, weights)
