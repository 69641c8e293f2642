"""An order of the rows that does not depend on the order in which they came."""

import numpy as np

from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.matrix import row_origins
from pdcluster.core.runtime.threads import checkpoint

_SIGN_BIT = np.int64(-(2**63))


def distinct_rows(points: Floats) -> tuple[Ints, Ints]:
    """The first row of each set of equal ones, and each row's set.

    The sets are sorted by their columns, an order that scaling keeps whatever its last bits are.
    """
    values = np.add(points, 0.0, order="C", dtype=np.float64)  # which turns -0.0 into 0.0
    values[np.isnan(values)] = np.inf  # NaN has many spellings
    bits = values.view(np.int64)
    bits ^= (bits >> 63) | _SIGN_BIT  # from the top byte down, these sort as the numbers do
    keys = bits.astype(">i8").view(f"V{8 * values.shape[1]}").ravel()
    _, firsts, set_of_row = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, set_of_row


def order_by_distances(condensed: Floats, weights: Floats) -> Ints:
    """By each row's weighted sum of distances, then its largest one, and then its weight."""
    count = len(weights)
    sums, largest = np.zeros((2, count))
    for row, origin in enumerate(row_origins(count)[:-1].tolist()):
        checkpoint()
        later = slice(row + 1, count)
        distances = condensed[origin + row + 1 : origin + count]
        sums[row] += (distances * weights[later]).sum()
        sums[later] += distances * weights[row]
        largest[row] = max(largest[row], distances.max())
        np.maximum(largest[later], distances, out=largest[later])
    # In float32, so that the order of a sum does not show.
    keys = [(key / (key.max() or 1)).astype(np.float32) for key in (weights, largest, sums)]
    return np.lexsort(keys)
