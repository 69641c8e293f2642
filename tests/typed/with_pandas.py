"""A user's program, which `.ci/types` has mypy and pyright check, and `test_types.py` runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, assert_type

import numpy as np
import pandas as pd

import pdcluster

if TYPE_CHECKING:
    Series: TypeAlias = pd.Series[Any]
else:
    Series = pd.Series

arrests = pdcluster.datasets.usarrests()
assert_type(pdcluster.scale(arrests, log="Rape"), pd.DataFrame)

fit = pdcluster.kmeans(arrests, 3, scale=True, seed=np.random.default_rng(0))
assert_type(fit.centers, pd.DataFrame)
assert_type(fit.sizes, Series)
assert_type(fit.r2, float)
assert_type(fit.to_frame(), pd.DataFrame)
assert_type(fit.relabel(["low", "middle", "high"]).model.withinss, Series)
assert_type(arrests.pipe(pdcluster.scale), pd.DataFrame)
print(fit.to_numpy().max(), arrests.assign(cluster=fit), arrests[fit == 1], fit["Ohio"])

assert_type(fit.predict(arrests), Series)
assert_type(fit.model.predict(arrests, details=True), pd.DataFrame)
assert_type(fit.drift(arrests), pd.DataFrame)
fit.save(Path("model.json"))
model = pdcluster.load("model.json")
assert_type(model.predict(arrests, missing="drop"), Series)
assert_type(model.drift(arrests, weights=False), pd.DataFrame)
assert isinstance(model, pdcluster.KMeansModel)
assert_type(model.r2, float)

tree = pdcluster.hclust(arrests, "ward", scale=True)
cut = tree.cutree(3)
assert_type(cut.centers, pd.DataFrame)
assert_type(tree.cutree(h=4.0).to_frame(), pd.DataFrame)
assert_type(tree.cutree([2, 3]), pd.DataFrame)
assert_type(tree.model(3).sizes, Series)
assert_type(pdcluster.cutree(arrests, h=100.0, method="average").sizes, Series)
assert_type(pdcluster.cutree(arrests, range(2, 4)), pd.DataFrame)
assert_type(pdcluster.kmedoids(arrests, 3).medoids, pd.DataFrame)
assert_type(pdcluster.hdbscan(arrests, 3).sizes, Series)

distances = pdcluster.dist(arrests, "manhattan")
assert_type(distances.to_frame(), pd.DataFrame)
assert_type(distances.hclust("average").cutree(2).sizes, Series)
assert_type(distances.elbow(3)["r2"], Series)

curve = pdcluster.elbow(arrests, 4, scale=True)
assert_type(curve["r2"], Series)
assert_type(curve.best_k, int | None)
assert_type(curve.centers(3), pd.DataFrame)
assert_type(pdcluster.gap(arrests, 3, b=2)["gap"], Series)
assert_type(pdcluster.silhouette(arrests, fit), pd.DataFrame)
assert_type(pdcluster.stability(arrests, fit, b=2), pd.DataFrame)

assert_type(pdcluster.profile(arrests, fit, "median"), pd.DataFrame)
assert_type(pdcluster.exemplars(arrests, fit), pd.DataFrame)
assert_type(pdcluster.explain(arrests, fit)["effect"], Series)
assert_type(pdcluster.rules(arrests, fit).notes, list[str])

assert_type(pdcluster.agreement(fit, cut), float)
assert_type(pdcluster.match(fit, cut).r2, float)
assert_type(pdcluster.match(fit.map(str), cut), Series)
assert_type(pdcluster.transitions(fit, cut), pd.DataFrame)
assert_type(pdcluster.transitions(fit.map(str), cut, match=False), pd.DataFrame)


def summarise(labels: pdcluster.KMeansResult, table: pdcluster.ElbowTable) -> pdcluster.Model:
    """The public classes serve as annotations, for any library."""
    print(labels.to_numpy(), len(labels), table["r2"])
    return labels.model


def draw(whole: pdcluster.Tree) -> str:
    assert_type(pdcluster.report(arrests, fit, title="States"), pdcluster.Report)
    return whole.plot(3).get_title() + curve.plot().get_title()


summarise(fit, curve)
if TYPE_CHECKING:  # each of these must be rejected, or its comment is
    draw(tree)
    pdcluster.kmeans(arrests, "3")  # type: ignore[call-overload]
    pdcluster.kmeans(arrests, 3, scale="yes")  # type: ignore[call-overload]
    pdcluster.hclust(arrests, nstart=3)  # type: ignore[call-overload]
