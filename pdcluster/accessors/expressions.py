"""`.cluster` on polars expressions: an eager verb, run on the whole column or on each group."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import polars as pl

from pdcluster import arguments
from pdcluster.accessors.grouping import Features, on_groups
from pdcluster.core.arrays import Ints
from pdcluster.frames.polars_frame import PolarsFrame
from pdcluster.methods.starts import is_seeding
from pdcluster.prepare.options import Missing
from pdcluster.results.labels import Labels
from pdcluster.results.models.model import Model
from pdcluster.verbs import hdbscan, kmeans, kmedoids, scaling, trees
from pdcluster.verbs.reading.grouped import Grouped

_NO_POSITIONS = (
    "An expression cannot pair values with its rows by position, since polars may reorder or "
    "group them. Put weights in the struct and pass their name"
)


def _options_of(verb: Callable[..., Any], *given: Any, **named: Any) -> dict[str, Any]:
    """The arguments after the frame, by name."""
    _, *options = inspect.signature(verb).bind(None, *given, **named).arguments.items()
    return dict(options)


def _like(verb: Callable[..., Any]) -> Callable[[Callable[..., pl.Expr]], Callable[..., pl.Expr]]:
    """Show the verb's signature in `help`, so that it is written once."""
    return wraps(verb, assigned=())


class ExpressionAccessor:
    """Cluster analysis inside a query. Each verb takes the arguments of its eager form.

    Clusters are numbered by their centres unless `numbering` says otherwise, because polars does
    not fix the order of rows. Where the order could decide the clusters (ties in a tree, or the
    random starts of R's algorithms), the rows are first put in one that follows from their values.

    `weights` must name a field of the struct, and `cutree` takes one `k` or `h`. ``seed=None``
    draws its seed when the expression is built. An error in a group gives that group's size and
    first row, and counts rows from there.

    Examples
    --------
    >>> frame = pl.DataFrame({"year": [1, 1, 1, 2, 2, 2], "x": [0, 1, 9, 0, 8, 9]})
    >>> frame.select(pl.struct("x").cluster.kmeans(2).over("year"))["cluster"].to_list()
    [1, 1, 2, 1, 2, 2]
    """

    def __init__(self, expression: pl.Expr) -> None:
        self._expression = expression

    @_like(scaling.scale)
    def scale(self, *given: Any, **named: Any) -> pl.Expr:
        """Standardise each column, as `pdcluster.scale` does."""
        options = _options_of(scaling.scale, *given, **named)
        if unfit := [name for name in options if name not in ("center", "scale", "log")]:
            raise TypeError(f"An expression takes no {unfit[0]}=. Choose its columns in pl.col().")

        def scaled(column: pl.Series, sizes: Ints) -> pl.Series:
            if column.dtype.is_nested():
                raise TypeError(
                    f"An expression scales columns of single numbers, but {column.name!r} is "
                    f"{column.dtype}. Use pl.col() on such columns, or df.cluster.scale()."
                )
            table = _as_frame(column)
            groups = Grouped(PolarsFrame(table), sizes)
            parts: list[pl.DataFrame] = scaling.scale(groups, columns=table.columns, **options)
            return pl.concat([part.to_series() for part in parts])

        return on_groups(self._expression, scaled, pl.Float64())

    @_like(kmeans.kmeans)
    def kmeans(self, *given: Any, **named: Any) -> pl.Expr:
        """The labels of `pdcluster.kmeans`, with the fields of a struct as the features."""
        options = _options_of(kmeans.kmeans, *given, **named)
        init = options.get("init", "k-means++")
        if isinstance(init, pl.Series) or not isinstance(options.get("weights", ""), str | None):
            raise TypeError(f"{_NO_POSITIONS}, and give init as centres.")
        if not is_seeding(init):  # given centres have an order of their own
            options.setdefault("numbering", "appearance")
        ignores_order = is_seeding(init) and str(options.get("algorithm", "auto")).lower() == "auto"
        may_split_ties = options.get("size") is not None
        return self._labels(kmeans.kmeans, options, ignores_order and not may_split_ties)

    @_like(kmedoids.kmedoids)
    def kmedoids(self, *given: Any, **named: Any) -> pl.Expr:
        """The labels of `pdcluster.kmedoids`, with the fields of a struct as the features."""
        options = _options_of(kmedoids.kmedoids, *given, **named)
        if not isinstance(options.get("weights"), str | None):
            raise TypeError(f"{_NO_POSITIONS}.")
        return self._labels(kmedoids.kmedoids, options, ignores_order=True)

    @_like(trees.cutree)
    def cutree(self, *given: Any, **named: Any) -> pl.Expr:
        """The labels of `pdcluster.cutree`, with the fields of a struct as the features."""
        options = _options_of(trees.cutree, *given, **named)
        if any(arguments.is_several(options.get(name)) for name in ("k", "h")):
            raise TypeError("An expression cuts at one k or h. Write one expression for each.")
        return self._labels(trees.cutree, options, ignores_order=False)

    @_like(hdbscan.hdbscan)
    def hdbscan(self, *given: Any, **named: Any) -> pl.Expr:
        """The labels of `pdcluster.hdbscan`, with the fields of a struct as the features."""
        options = _options_of(hdbscan.hdbscan, *given, **named)
        return self._labels(hdbscan.hdbscan, options, ignores_order=True)

    def predict(
        self,
        model: Model[Any, Any] | Labels[Any, Any],
        *,
        details: bool = False,
        missing: Missing | None = None,
    ) -> pl.Expr:
        """`Model.predict` on the fields of a struct. With `details`, the result is a struct too.

        Examples
        --------
        >>> model = pl.DataFrame({"x": [0, 1, 9, 10]}).cluster.kmeans(2).model
        >>> pl.DataFrame({"x": [8, 2]}).select(pl.struct("x").cluster.predict(model)).rows()
        [(2,), (1,)]
        """
        if isinstance(model, Labels):
            model = model.model
        if not isinstance(model, Model):
            raise TypeError(
                f"predict needs a model, such as fit.model; got {type(model).__name__}."
            )
        predictor = model._predictor(details, missing)
        names = [str(name) for name in model.columns]
        schema = predictor.table(PolarsFrame(pl.DataFrame(schema=names))).schema
        features = Features(self._expression)

        def label(packed: pl.Series) -> pl.Series:
            rows = features.unpacked(packed)
            is_struct = rows.dtype == pl.Struct
            batch = rows.struct.unnest() if is_struct else rows.to_frame(rows.name or names[0])
            table: pl.DataFrame = predictor.table(PolarsFrame(batch))
            return table.to_struct() if details else table.to_series()

        dtype = pl.Struct(schema) if details else schema["cluster"]
        return features.packed.map_batches(label, dtype, is_elementwise=True).alias("cluster")

    def _labels(
        self, verb: Callable[..., Any], options: dict[str, Any], ignores_order: bool
    ) -> pl.Expr:
        # polars may evaluate an expression more than once, and must get the same answer.
        if "seed" in options:
            options["seed"] = arguments.seed_or_entropy(options["seed"])
        options.setdefault("numbering", "center")
        # Ties in a tree and random starts follow the order of the rows, which is therefore fixed,
        # unless numbers by appearance show that the user relies on the one that they have.
        keeps_order = ignores_order or options["numbering"] == "appearance"
        features = Features(self._expression)

        def labels(packed: pl.Series, sizes: Ints) -> pl.Series:
            rows = features.unpacked(packed)
            table = rows.struct.unnest() if rows.dtype == pl.Struct else _as_frame(rows)
            # There is no summary to list what was left out, so every field counts as asked for.
            fields = [
                name for name in table.columns if name not in ("cluster", options.get("weights"))
            ]
            frame = PolarsFrame(table)
            frame.has_row_order = keeps_order
            asked = {"columns": fields} | options
            groups = Grouped(frame, sizes)
            if options.get("precluster") is not None:  # for groups that are few and large
                cuts: list[pl.Series] = groups.map(lambda group: verb(group, **asked).clone())
                return pl.concat(cuts)
            found: pl.Series = verb(groups, **asked)
            return found

        return on_groups(features.packed, labels, pl.Int64()).alias("cluster")


def _as_frame(column: pl.Series) -> pl.DataFrame:
    return column.to_frame(column.name or "values")
