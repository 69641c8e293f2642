"""A user's program, which `.ci/types` has mypy and pyright check, and `test_types.py` runs."""

from typing import assert_type

import numpy as np
import polars as pl

import pdcluster

rows = pl.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), ["x", "y"])
assert_type(pdcluster.scale(rows), pl.DataFrame)
assert_type(pdcluster.scale(rows.lazy()), pl.LazyFrame)
assert_type(rows.pipe(pdcluster.scale), pl.DataFrame)

fit = pdcluster.kmeans(rows, 3, scale=True)
assert_type(fit.centers, pl.DataFrame)
assert_type(fit.sizes, pl.Series)
assert_type(fit.value_counts(), pl.DataFrame)
assert_type(pdcluster.kmeans(rows.lazy(), 3).centers, pl.DataFrame)
print(fit.to_numpy().max(), rows.with_columns(fit), rows.filter(fit == 1))

assert_type(fit.predict(rows), pl.Series)
assert_type(fit.predict(rows, details=True), pl.DataFrame)
assert_type(fit.predict(rows.lazy()), pl.LazyFrame)
assert_type(fit.drift(rows.lazy()), pl.DataFrame)
fit.save("model.json")
assert_type(pdcluster.load("model.json").predict(rows), pl.Series)

tree = pdcluster.hclust(rows, "ward")
cut = tree.cutree(3)
assert_type(cut.centers, pl.DataFrame)
assert_type(cut.alias("branch"), pl.Series)
assert_type(tree.cutree([2, 3]), pl.DataFrame)
assert_type(pdcluster.cutree(rows, 3).sizes, pl.Series)
assert_type(pdcluster.cutree(rows, h=[1.0, 2.0]), pl.DataFrame)
assert_type(pdcluster.kmedoids(rows, 3).medoids, pl.DataFrame)
assert_type(pdcluster.hdbscan(rows, 3).is_null(), pl.Series)
assert_type(pdcluster.dist(rows).hclust().cutree(2).sizes, pl.Series)

curve = pdcluster.elbow(rows, 4)
assert_type(curve["r2"], pl.Series)
assert_type(curve.bend, int | None)
assert_type(pdcluster.gap(rows, 3, b=2)["gap"], pl.Series)
assert_type(pdcluster.silhouette(rows, fit), pl.DataFrame)
assert_type(pdcluster.stability(rows, fit, b=2), pl.DataFrame)

assert_type(pdcluster.profile(rows, fit), pl.DataFrame)
assert_type(pdcluster.exemplars(rows, fit), pl.DataFrame)
assert_type(pdcluster.explain(rows, fit)["effect"], pl.Series)
assert_type(pdcluster.rules(rows, fit)["rule"], pl.Series)

assert_type(pdcluster.match(fit, cut).r2, float)
assert_type(pdcluster.match(pl.Series(fit), cut), pl.Series)
assert_type(pdcluster.transitions(fit, cut), pl.DataFrame)
assert_type(pdcluster.transitions(pl.Series(fit), cut), pl.DataFrame)
