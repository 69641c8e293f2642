"""Distances between all pairs of labelled rows."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Generic

import numpy as np
import pandas as pd

from pdcluster.core.arrays import Floats
from pdcluster.core.rowsets import DistanceSet
from pdcluster.core.runtime import memory
from pdcluster.frames.libraries import wrap
from pdcluster.frames.rows import Rows
from pdcluster.messages import counted
from pdcluster.prepare.ready_made import read_condensed, read_square
from pdcluster.results.base import Series, Table
from pdcluster.results.fit import FittedRows

if TYPE_CHECKING:
    from pdcluster.results.curves import ElbowTable
    from pdcluster.results.trees.tree import Tree


class Distances(Generic[Series, Table]):
    """The distance between every two rows, from `dist`, `Tree.cophenetic` or `from_square`.

    It has the verbs that need only distances: `hclust`, `cutree`, `kmedoids`, `hdbscan`, `elbow`,
    `silhouette`, `stability` and `exemplars`.

    Attributes
    ----------
    metric
        The metric's name.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.dist("manhattan")
    Distances between 50 rows: manhattan, from 3.9 to 368.9
    """

    # Bound where the verbs are bound on frames.
    hclust: Callable[..., "Tree[Series, Table]"]
    cutree: Callable[..., Any]
    hdbscan: Callable[..., Any]
    kmedoids: Callable[..., Any]
    elbow: Callable[..., "ElbowTable[Table]"]
    silhouette: Callable[..., Table]
    stability: Callable[..., Table]
    exemplars: Callable[..., Table]

    def __init__(
        self, condensed: Floats, rows: Rows, metric: str, fitted: FittedRows | None = None
    ) -> None:
        self._condensed, self._rows, self._fitted = condensed, rows, fitted
        self.metric = metric

    @property
    def _set(self) -> DistanceSet:
        return DistanceSet(self._condensed, len(self._rows))

    @staticmethod
    def from_square(frame: Any, *, row_names: Hashable = None) -> "Distances[Any, Any]":
        """Take a ready-made matrix of distances.

        Parameters
        ----------
        frame
            A square, symmetric frame (or NumPy array) with a zero diagonal and the same labels on
            both axes. One triangle is enough, if the other holds gaps or zeros. No value may be
            negative. The checks allow 1e-9 of the largest value, or 1e-5 for float32. Columns are
            matched to rows by label, also as R respells them (``s.1`` for ``s-1``).
        row_names
            The column that labels the rows. A first column of labels is recognised without it.

        Examples
        --------
        >>> unlike = 1 - pdcluster.datasets.usarrests().corr()
        >>> pdcluster.Distances.from_square(unlike).hclust("average").cutree(2).to_dict()
        {'Murder': 1, 'Assault': 1, 'UrbanPop': 2, 'Rape': 1}
        """
        if isinstance(frame, np.ndarray) and frame.ndim == 2:
            frame = pd.DataFrame(frame, copy=False)
        return Distances(*read_square(wrap(frame), row_names), metric="ready-made")

    @staticmethod
    def from_condensed(values: Any, names: Any = None) -> "Distances[Any, Any]":
        """Take the distances of all pairs in the order of SciPy's ``pdist`` and R's ``dist``.

        Parameters
        ----------
        names
            A label for each row. Results are pandas objects, unless this is a polars Series or
            an Arrow array.

        Examples
        --------
        >>> distances = pdcluster.Distances.from_condensed([1, 5, 4], names=["a", "b", "c"])
        >>> distances.cutree(2).to_dict()
        {'a': 1, 'b': 1, 'c': 2}
        """
        return Distances(*read_condensed(values, names), metric="ready-made")

    @property
    def condensed(self) -> Floats:
        """The upper triangle, read-only, as SciPy's ``pdist`` gives it; so does ``np.asarray``."""
        view = self._condensed.view()
        view.flags.writeable = False
        return view

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self._condensed, dtype) if copy else np.asarray(self.condensed, dtype)

    def to_frame(self) -> Table:
        """The square matrix, labelled on both axes; in polars the first column has the labels.

        Examples
        --------
        >>> distances = pdcluster.datasets.usarrests().cluster.dist()
        >>> round(float(distances.to_frame().loc["Iowa", "Ohio"]), 2)
        67.44
        """
        from scipy.spatial.distance import squareform

        rows = self._rows
        memory.require(
            8 * len(rows) ** 2,
            f"The square matrix of {counted(len(rows), 'row')}",
            "Use .condensed, which exists already.",
        )
        everyone = np.arange(len(rows))
        if rows.index is None:
            labels = [str(label) for label in rows.labels(everyone)]
        else:
            labels = rows.native_labels(everyone)
        # Transposed, the symmetric matrix has the contiguous columns that frames prefer.
        square = squareform(self._condensed, checks=False).T
        table: Table = rows.library.keyed_matrix(rows.title, labels, labels, square)
        return table

    def __repr__(self) -> str:
        return (
            f"Distances between {counted(len(self._rows), 'row')}: {self.metric}, "
            f"from {self._condensed.min():.4g} to {self._condensed.max():.4g}"
        )
