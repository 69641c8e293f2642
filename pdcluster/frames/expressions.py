"""`.cluster` on polars expressions: an eager verb, run on the whole column or on each group."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import polars as pl

from pdcluster import arguments
from pdcluster.verbs import kmeans, scaling, trees


def _options_of(verb: Callable[..., Any], *given: Any, **named: Any) -> dict[str, Any]:
    """The arguments after the frame, by name."""
    _, *options = inspect.signature(verb).bind(None, *given, **named).arguments.items()
    return dict(options)


def _like(verb: Callable[..., Any]) -> Callable[[Callable[..., pl.Expr]], Callable[..., pl.Expr]]:
    """Show the verb's signature in `help`, so that it is written once."""
    return wraps(verb, assigned=())


class ExpressionAccessor:
    """Cluster analysis inside a query. Each verb takes the arguments of its eager form.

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
        if unfit := [name for name in options if name not in ("center", "scale")]:
            raise TypeError(f"An expression takes no {unfit[0]}=. Choose its columns in pl.col().")

        def scaled(column: pl.Series) -> pl.Series:
            table = _as_frame(column)
            result: pl.DataFrame = scaling.scale(table, columns=table.columns, **options)
            return result.to_series()

        return self._applying(scaled, pl.Float64())

    @_like(kmeans.kmeans)
    def kmeans(self, *given: Any, **named: Any) -> pl.Expr:
        """The labels of `pdcluster.kmeans`, with the fields of a struct as the features."""
        return self._labels(kmeans.kmeans, _options_of(kmeans.kmeans, *given, **named))

    @_like(trees.cutree)
    def cutree(self, *given: Any, **named: Any) -> pl.Expr:
        """The labels of `pdcluster.cutree`, with the fields of a struct as the features."""
        options = _options_of(trees.cutree, *given, **named)
        if any(arguments.is_several(options.get(name)) for name in ("k", "h")):
            raise TypeError("An expression cuts at one k or h. Write one expression for each.")
        return self._labels(trees.cutree, options)

    def _labels(self, verb: Callable[..., Any], options: dict[str, Any]) -> pl.Expr:
        # polars may evaluate an expression more than once, and must get the same answer.
        if "seed" in options:
            options["seed"] = arguments.seed_or_entropy(options["seed"])

        def labels(rows: pl.Series) -> pl.Series:
            table = rows.struct.unnest() if rows.dtype == pl.Struct else _as_frame(rows)
            # There is no summary to list what was left out, so every field counts as asked for.
            weights = options.get("weights")
            others = ("cluster", weights if isinstance(weights, str) else None)
            fields = [name for name in table.columns if name not in others]
            fit: pl.Series = verb(table, **({"columns": fields} | options))
            return fit.clone()

        return self._applying(labels, pl.Int64()).alias("cluster")

    def _applying(self, work: Callable[[pl.Series], pl.Series], dtype: pl.DataType) -> pl.Expr:
        # Not elementwise: the streaming engine would then fit each morsel on its own.
        return self._expression.map_batches(
            lambda rows: work(rows) if len(rows) else pl.Series(dtype=dtype), return_dtype=dtype
        )


def _as_frame(column: pl.Series) -> pl.DataFrame:
    return column.to_frame(column.name or "values")  # within a group, polars passes no name
