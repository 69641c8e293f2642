"""Distances between all pairs of labelled rows."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd

from pdcluster.core.arrays import Floats
from pdcluster.core.runtime import memory
from pdcluster.frames import wrap
from pdcluster.frames.rows import Rows
from pdcluster.frames.square import read_square
from pdcluster.messages import counted
from pdcluster.results.methods import linkage_method

if TYPE_CHECKING:
    from pdcluster.results.tree import Tree

Series = TypeVar("Series")
Table = TypeVar("Table")


class Distances(Generic[Series, Table]):
    """The distance between every two rows, from `dist`, `Tree.cophenetic` or `from_square`.

    Attributes
    ----------
    metric
        The metric's name.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.dist("manhattan")
    Distances between 50 rows: manhattan, from 3.9 to 368.9
    """

    def __init__(self, condensed: Floats, rows: Rows, metric: str) -> None:
        self._condensed, self._rows = condensed, rows
        self.metric = metric

    @staticmethod
    def from_square(frame: Any, *, row_names: Hashable = None) -> "Distances[Any, Any]":
        """Take a ready-made matrix of distances.

        Parameters
        ----------
        frame
            A square, symmetric frame (or NumPy array) with a zero diagonal and the same labels on
            both axes.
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

    def hclust(self, method: str = "complete") -> "Tree[Series, Table]":
        """The tree of these distances, by any `method` of `pdcluster.hclust`.

        Examples
        --------
        >>> pdcluster.datasets.usarrests().cluster.dist("maximum").hclust("average").method
        'average'
        """
        from pdcluster.core import linkage
        from pdcluster.results.tree import Tree

        method = linkage_method(method)
        return Tree(
            linkage.from_condensed(self._condensed, method), self._rows, method, self.metric
        )

    def __repr__(self) -> str:
        return (
            f"Distances between {counted(len(self._rows), 'row')}: {self.metric}, "
            f"from {self._condensed.min():.4g} to {self._condensed.max():.4g}"
        )
