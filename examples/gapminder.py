"""Countries by wealth and health in 2011: what scaling, starts and k do to k-means."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import pdcluster

pictures = Path("pictures")
pictures.mkdir(exist_ok=True)
year = pdcluster.datasets.gapminder().query("year == 2011").dropna(subset="gdp")
raw = year.set_index("country").assign(log_gdp=lambda frame: np.log(frame["gdp"]))
raw = raw[["log_gdp", "life_expectancy"]]
scaled = raw.cluster.scale()

one_start = {"nstart": 1, "init": "random", "algorithm": "lloyd"}
unlucky = max(
    range(30), key=lambda seed: scaled.cluster.kmeans(4, seed=seed, **one_start).tot_withinss
)
runs = {
    "Unscaled, one start": (raw, one_start),
    "Scaled, one start": (scaled, one_start),
    "The worst of 30 seeds": (scaled, one_start | {"seed": unlucky}),
    "30 starts": (scaled, one_start | {"nstart": 30}),
    "Hartigan-Wong, one start": (scaled, one_start | {"algorithm": "hartigan-wong"}),
    "k-means++, one start": (scaled, one_start | {"init": "k-means++"}),
}
print(f"Total within sum of squares of {len(raw)} countries in 4 clusters:")
figure, axes = plt.subplots(2, 3, figsize=(13, 8), layout="constrained")
for ax, (title, (frame, options)) in zip(axes.flat, runs.items(), strict=True):
    fit = frame.cluster.kmeans(4, **options)
    print(f"  {title:<26}{fit.tot_withinss:9.3f}")
    # Equal axes show distances as k-means sees them: unscaled, only life expectancy counts.
    frame.cluster.plot_scatter(fit, "log_gdp", "life_expectancy", equal=True, legend=False, ax=ax)
    ax.set_title(f"{title}: {fit.tot_withinss:,.1f}")
figure.savefig(pictures / "gapminder_starts.png")

elbow = scaled.cluster.elbow(range(2, 13), nstart=30)
gap = scaled.cluster.gap(12)
print(f"\n{elbow.round(3)}\n\n{gap.round(3)}")
print(f"\nThe elbow is at k = {elbow.bend}, and the largest gap at k = {gap['gap'].idxmax()}.")
print(f"But the countries form one continuum: best_k is {elbow.best_k} and {gap.best_k}.")
elbow.plot().figure.savefig(pictures / "gapminder_elbow.png")
gap.plot().figure.savefig(pictures / "gapminder_gap.png")
print(f"\nThe pictures are in {pictures.resolve()}")
