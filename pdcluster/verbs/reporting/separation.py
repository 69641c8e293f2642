"""How distinct each cluster is, in time that does not grow with the square of the rows."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from pdcluster.core.arrays import Ints
from pdcluster.core.rowsets import RowSet
from pdcluster.core.statistics.groups import grouped_rows
from pdcluster.results.reports.content import Separation
from pdcluster.verbs.reading.labelled import Labelled

# Widths have a standard deviation of about 0.2, so their mean is then right to two decimals.
_ROWS_MEASURED = 4000


class Sample(NamedTuple):
    """Equally many rows of each cluster, so that a small one is measured as well as a large."""

    rows: Ints  # among the labelled ones
    rowset: RowSet
    codes: Ints

    @classmethod
    def of(cls, labelled: Labelled) -> "Sample":
        rowset, (codes, naming) = labelled.rowset, labelled.labelling
        if len(rowset) <= _ROWS_MEASURED:
            return cls(np.arange(len(rowset)), rowset, codes)
        order, bounds = grouped_rows(codes, len(naming))
        rng, quota = np.random.default_rng(0), _ROWS_MEASURED // len(naming)
        drawn = [
            rng.choice(rows, min(quota, len(rows)), replace=False)
            for rows in np.split(order, bounds[1:-1])
        ]
        rows = np.sort(np.concatenate(drawn))
        return cls(rows, rowset.subset(rows), codes[rows])


def separations(
    labelled: Labelled, sample: Sample, name_of: Mapping[Hashable, str]
) -> tuple[float | None, dict[Hashable, Separation]]:
    """The mean silhouette width, which one cluster lacks; and each cluster's own, by its label."""
    codes, naming = labelled.labelling
    if len(naming) < 2:
        return None, {}
    with labelled.rows.subset(sample.rows).naming_faults():
        neighbors, widths = sample.rowset.widths(sample.codes, len(naming))
    weights = np.ones(len(widths)) if sample.rowset.weights is None else sample.rowset.weights
    means, found = np.zeros(len(naming)), {}
    for code, label in enumerate(naming.labels):
        is_counted = (sample.codes == code) & (weights > 0)
        if is_counted.sum() < 2:
            continue
        own_widths, own_weights = widths[is_counted], weights[is_counted]
        means[code] = np.average(own_widths, weights=own_weights)
        misplaced = float(np.average(own_widths < 0, weights=own_weights))
        neighbor = naming.labels[np.bincount(neighbors[is_counted], own_weights).argmax()]
        found[label] = Separation(float(means[code]), misplaced, name_of[neighbor])
    masses = np.bincount(codes, labelled.rowset.weights)
    return float(np.average(means, weights=masses)), found
