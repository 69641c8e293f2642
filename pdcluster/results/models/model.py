"""A frozen fit of any method: a recipe, a metric and a way to assign rows."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self

import pandas as pd

from pdcluster import arguments
from pdcluster.core.arrays import Floats, Ints
from pdcluster.core.distances.metrics import Metric
from pdcluster.frames.libraries import lazy_source, library_named, wrap
from pdcluster.frames.naming import Naming
from pdcluster.messages import ALL_NOISE, counted, joined
from pdcluster.prepare.baseline import Baseline
from pdcluster.prepare.options import Missing
from pdcluster.prepare.recipe import Recipe
from pdcluster.results.base import Series, Table
from pdcluster.results.models.assigners import Assigner
from pdcluster.results.models.drift import drift_table
from pdcluster.results.models.partition import Groups
from pdcluster.results.models.prediction import Predictor
from pdcluster.results.models.printout import Printout, Section, describe_preparation
from pdcluster.results.relabelling import relabelled
from pdcluster.results.saving.files import write_model
from pdcluster.results.saving.records import encoded
from pdcluster.results.signatures import returns_prediction, returns_summary

_MOST_SIZES_IN_A_TITLE, _MOST_COLUMNS_IN_A_SUMMARY = 20, 100
_PICKLED = (
    "A pickle holds none of the user's rows, so this model lost them on the way. Fit again, or "
    "pass the model on with model.save(path, with_rows=True)."
)


@dataclass(frozen=True, eq=False)
class Parts:
    """All that a model knows. This is what is saved."""

    library: str  # of the frames and Series that it returns
    recipe: Recipe | None  # None for a fit on ready-made distances
    metric: Metric | None
    baseline: Baseline
    groups: Groups
    naming: Naming
    is_weighted: bool = False
    weights_column: Hashable = None


@dataclass(frozen=True, eq=False, repr=False)
class Model(Generic[Series, Table]):
    """A fit without its labels: ``fit.model``, or what `pdcluster.load` returns.

    Examples
    --------
    >>> pdcluster.datasets.usarrests().cluster.cutree(4, method="ward", scale=True).model
    Model: 4 clusters of 50 rows in 4 columns
    """

    _parts: Parts
    _pickles_rows: bool = False  # only if it was saved with them

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self._parts.naming)

    @property
    def columns(self) -> list[Any]:
        """The names of the features."""
        recipe = self._parts.recipe
        return [] if recipe is None else list(recipe.features)

    @property
    def centers(self) -> Table:
        """The mean of each cluster, in the units of the frame that was passed.

        Under ``log=`` it is the mean of the logarithms, turned back. A category gives the share
        of each level, or under Gower's distance the commonest level. k-medoids has its medoids.
        Dates, durations and vectors come back as such, and ordered categories as mean ranks.
        """
        table: Table = self._centers_table(self._parts.library)
        return table

    @property
    def sizes(self) -> Series:
        """The number of rows in each cluster."""
        return self._by_cluster("size", self._parts.groups.sizes)

    def _by_cluster(self, name: str, values: Floats | Ints) -> Series:
        library = library_named(self._parts.library)
        index = library.key_index("cluster", self._parts.naming.keys(library))
        series: Series = library.series(name, values.copy(), index)
        return series

    def _recipe(self, needed_for: str) -> tuple[Recipe, Metric]:
        recipe, metric = self._parts.recipe, self._parts.metric
        if recipe is None or metric is None:
            raise ValueError(
                f"{needed_for} needs the rows' values, and this fit was made from ready-made "
                "distances. Cluster the frame itself."
            )
        return recipe, metric

    def _center_values(self) -> tuple[Recipe, Floats]:
        recipe, _ = self._recipe("A centre")
        if self._parts.groups.centers is None:
            raise ValueError(f"The centres of a cut come from the fitted rows. {_PICKLED}")
        return recipe, recipe.undone(self._parts.groups.centers)

    def _centers_table(self, library_name: str) -> Any:
        recipe, values = self._center_values()
        library = library_named(library_name)
        return recipe.layout.table(library, "cluster", self._parts.naming.keys(library), values)

    def _assigner(self, needed_for: str) -> Assigner:
        self._recipe(needed_for)
        if self._parts.groups.assigner is None:
            raise ValueError(f"{needed_for} needs the fitted rows. {_PICKLED}")
        return self._parts.groups.assigner

    def _predictor(self, details: object = False, missing: object = None) -> Predictor:
        (recipe, metric), assigner, parts = (
            self._recipe("predict"),
            self._assigner("predict"),
            self._parts,
        )
        policy = recipe.policy_for_new_rows(missing)
        outputs: dict[Hashable, Any] = {"cluster": (assigner.cluster_of_site, parts.naming)}
        with_details = arguments.flag("details", details)
        return Predictor(
            recipe,
            metric,
            parts.baseline,
            policy,
            assigner,
            parts.groups,
            outputs,
            with_details,
            parts.weights_column,
        )

    @returns_prediction
    def predict(self, new: Any, *, details: bool = False, missing: Missing | None = None) -> Any:
        """Label the rows of `new`, after preparing them as the fitted rows were.

        k-means and k-medoids give a row the cluster of its nearest centre, and a cut that of its
        nearest fitted row. So does HDBSCAN, but a row outside every cluster gets null. Under size
        limits, k-means keeps the boundaries that they moved: see `kmeans`. Rows that seem to be in
        other units get a warning that names the columns.

        For HDBSCAN a row is outside if the distance to its nearest fitted row, or its own core
        distance, exceeds the cluster's ``separation`` in `summary`. Under ``precluster=``, the
        means of the small groups stand in for the fitted rows, in ``unusual`` too.

        Parameters
        ----------
        new
            A frame of any kind that has the fit's columns, in any order. For a lazy one nothing is
            read yet: a LazyFrame comes back with a ``cluster`` column, and a Dask DataFrame gives
            a Dask Series.
        details
            Return a frame of ``cluster``, ``distance`` to its centre (in scaled units), and
            ``unusual``: whether that is over 1.5 times the distance of the cluster's farthest
            fitted row. If a LazyFrame has a ``distance`` of its own, ours is ``distance_``.
        missing
            As in `kmeans`; by default, what the fit did.

        Examples
        --------
        >>> arrests = pdcluster.datasets.usarrests()
        >>> model = arrests.head(45).cluster.kmeans(3, scale=True).model
        >>> model.predict(arrests.tail(5), details=True).columns.tolist()
        ['cluster', 'distance', 'unusual']
        """
        return self._predictor(details, missing).label(new)

    @returns_summary
    def drift(self, new: Any, *, weights: Any = None, missing: Missing | None = None) -> Any:
        """Do the clusters still hold? Label `new` as `predict` does, and compare it with the fit.

        Parameters
        ----------
        new, missing
            As in `predict`. A lazy frame is read once, in batches.
        weights
            A column's name, a Series or an array. By default, the column that weighted the fit.
            ``False`` counts every new row once.

        Returns
        -------
        A frame by cluster. ``fitted_share`` and ``new_share`` are its shares of the rows.
        ``distance_ratio`` is the new rows' root mean square distance to its centre over that of
        the fitted rows, so 1 is no change. ``column`` is the feature or level whose mean in this
        cluster moved most, by ``shift`` standard deviations of all the fitted rows (after `log`).
        If the method can leave rows in no cluster, a last row with a null label has their shares.

        A category shifts by the share of one level, in standard deviations of the whole category.
        A column that was constant shifts by infinity, and if nothing moved, ``column`` is null.
        For k-means and ``precluster=``, distances are straight lines in the space where the means
        were taken. A file of format version 1 holds no standard deviations, so those of the new
        rows are used; if that fit had weights, fit it again.

        Examples
        --------
        >>> arrests = pdcluster.datasets.usarrests()
        >>> model = arrests.cluster.kmeans(2, scale=True).model
        >>> model.drift(arrests.assign(UrbanPop=arrests["UrbanPop"] + 15))["column"].tolist()
        ['UrbanPop', 'UrbanPop']
        """
        self._assigner("drift")
        if not self.k:
            raise ValueError(f"There is no cluster to compare new rows with. {ALL_NOISE}")
        census = self._parts.groups.census
        if census is None:
            raise ValueError(
                "drift needs a summary of the fitted rows that this model's file lacks. Fit and "
                "save the model again."
            )
        predictor = self._predictor(missing=missing)
        weights = self._weights_for(new, weights)
        return drift_table(predictor, self._parts.naming, census, new, weights)

    def _weights_for(self, new: Any, weights: Any) -> Any:
        if weights is False:
            return None
        if weights is not None or not self._parts.is_weighted:
            return weights
        name, source = self._parts.weights_column, lazy_source(new)
        if name is None or name not in (wrap(new) if source is None else source.empty):
            raise ValueError(
                "This model was fitted with weights, which are not a column of the new rows. Pass "
                "theirs as weights=, or weights=False to count every row once."
            )
        return name

    def relabel(
        self, names: Sequence[Any] | Mapping[Any, Any] | None = None, *, by: Hashable = None
    ) -> Self:
        """The same clusters under other labels. Each keeps its colour in pictures.

        Parameters
        ----------
        names
            A name for each cluster in order, or a dict from some labels to their names. They
            become ordered categories.
        by
            First number the clusters from 1 by their centres in this feature, lowest first.

        Examples
        --------
        >>> model = pdcluster.datasets.usarrests().cluster.kmeans(2, scale=True).model
        >>> model.relabel(["safe", "violent"], by="Murder").sizes.to_dict()
        {'safe': 30, 'violent': 20}
        """
        return self._renamed(*self._relabelling(names, by))

    def _relabelling(self, names: Any, by: Hashable) -> tuple[Ints, Naming]:
        if not self.k:
            raise ValueError(f"There is no cluster to relabel. {ALL_NOISE}")
        keys = None
        if by is not None:
            recipe, values = self._center_values()
            keys = values[:, recipe.layout.column_named(by, "by")]
        return relabelled(self._parts.naming, names, keys)

    def _renamed(self, order: Ints, naming: Naming) -> Self:
        """With cluster `order[0]` first, under the first label of `naming`, and so on."""
        groups = self._parts.groups.reordered(order)
        return replace(self, _parts=replace(self._parts, groups=groups, naming=naming))

    def summary(self) -> Printout:
        """The fit as R prints it, with the columns used and left out. The result is a string.

        Examples
        --------
        >>> fit = pdcluster.datasets.usarrests().cluster.kmeans(2)
        >>> fit.summary().splitlines()[0]
        'K-means clustering with 2 clusters of sizes 21, 29'
        """
        parts, pandas = self._parts, library_named("pandas")
        facts, sizes = parts.groups.facts, parts.groups.sizes
        sections: list[Section] = []
        if parts.groups.centers is not None and self.k:
            sections.append((facts.centers_title, self._centers_table("pandas")))
        if self.k and (by_cluster := facts.by_cluster()):
            index = pandas.key_index("cluster", parts.naming.keys(pandas))
            table = pd.DataFrame({"size": sizes, **by_cluster}, index)
            sections.append((facts.table_title, table))
        listed_sizes = joined(list(map(str, sizes)), _MOST_SIZES_IN_A_TITLE)
        title = f"{facts.title} with {counted(self.k, 'cluster')}"
        title += f" of sizes {listed_sizes}" if self.k else ""
        return Printout.of(title, *sections, self._set_up(_MOST_COLUMNS_IN_A_SUMMARY))

    def _set_up(self, most_columns: int) -> dict[str, str]:
        parts = self._parts
        lines = parts.groups.facts.describe()
        if parts.recipe is not None and parts.metric is not None:
            lines["Metric"] = parts.metric.title
            lines |= describe_preparation(parts.recipe, parts.metric, most_columns)
        if parts.is_weighted:
            lines["Weights"] = (
                "given" if parts.weights_column is None else str(parts.weights_column)
            )
        return lines

    def save(self, path: str | os.PathLike[str], *, with_rows: bool = False) -> None:
        """Write the model as JSON for `pdcluster.load`. A failure leaves an old file whole.

        Parameters
        ----------
        with_rows
            Allow the file to hold the fitted rows' features, by which a cut labels new rows.

        Examples
        --------
        >>> pdcluster.datasets.usarrests().cluster.kmeans(4).model.save("states.json")
        """
        with_rows, assigner = arguments.flag("with_rows", with_rows), self._assigner("save")
        if assigner.holds_rows and not with_rows:
            raise ValueError(
                "This model labels a new row by the nearest fitted one, so its file would hold "
                f"the features of all {counted(len(assigner.sites), 'row')}. Pass with_rows=True "
                "if that is fine, or save a model that needs none: kmeans(k, init=labels), on the "
                "rows that have a label."
            )
        write_model(path, encoded(self._parts))

    def _for_a_pipeline(self) -> Self:
        """It must predict after a pickle, and an earlier step that scaled will scale again."""
        baseline = replace(self._parts.baseline, were_scaled=False)
        return replace(self, _parts=replace(self._parts, baseline=baseline), _pickles_rows=True)

    def __getstate__(self) -> dict[str, Any]:
        parts, assigner = self._parts, self._parts.groups.assigner
        if assigner is not None and assigner.holds_rows and not self._pickles_rows:
            parts = replace(parts, groups=replace(parts.groups, assigner=None))
        return vars(self) | {"_parts": parts}

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        clusters, rows = counted(self.k, "cluster"), int(self._parts.groups.sizes.sum())
        columns = f" in {counted(len(self.columns), 'column')}" if self.columns else ""
        return f"{type(self).__name__}: {clusters} of {counted(rows, 'row')}{columns}"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
