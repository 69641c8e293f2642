"""What kinds of US college are there? k-means on 17 columns, and where k-means misleads."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import pdcluster

pictures = Path("pictures")
pictures.mkdir(exist_ok=True)
college = pdcluster.datasets.college()
scaled = college.cluster.scale()

# These four rows are where R starts after set.seed(123), so this is R's kmeans(scaled, 4).
start = scaled.iloc[[414, 462, 178, 525]]
fit = scaled.cluster.kmeans(4, init=start, algorithm="hartigan-wong")
print(fit.summary())
print("\nThe first ten labels:", fit.head(10).tolist())
print(f"The default search reaches {scaled.cluster.kmeans(4).tot_withinss:.3f}.")

print("\nThe most typical colleges of each cluster:")
print(college.cluster.exemplars(fit, n=2)[["cluster", "Private", "Enroll", "Outstate"]])
college.cluster.plot_profile(fit).figure.savefig(pictures / "college_profile.png")

pairs = {"Expend": "Grad.Rate", "S.F.Ratio": "Outstate", "Accept": "Top25perc", "Apps": "PhD"}
figure, axes = plt.subplots(2, 2, figsize=(10, 8), layout="constrained")
for ax, (x, y) in zip(axes.flat, pairs.items(), strict=True):
    college.cluster.plot_scatter(fit, x, y, legend=x == "Expend", ax=ax)
figure.savefig(pictures / "college_scatter.png")

# R² climbs to 1 as every college gets a cluster of its own, so its largest value chooses nothing.
figure, (wide, narrow) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
scaled.cluster.elbow(699, nstart=1).plot(y="r2", ax=wide)
scaled.cluster.elbow(10).plot(y="r2", ax=narrow)
figure.savefig(pictures / "college_r2.png")

# Unscaled, the columns in dollars and students drown those in percent.
unscaled = pdcluster.match(college.cluster.kmeans(4), fit)
print("\nScaled against unscaled:")
print(pd.crosstab(fit.rename("scaled"), unscaled.rename("unscaled")))
print(f"Adjusted Rand index: {pdcluster.agreement(fit, unscaled):.2f}")

# k-means looks for round, separate clusters of like size, and finds them whatever is there.
rng = np.random.default_rng(0)
shapes = {  # the centre, spread and size of two true groups
    "Stretched": [((0, 0), (4, 0.3), 300), ((0, 3), (4, 0.3), 300)],
    "Overlapping": [((0, 0), 2, 300), ((1, 0), 0.5, 300)],
    "Unequal": [((0, 0), 1.5, 570), ((5.5, 0), 0.3, 30)],
}
print("\nAgreement of k-means with the true groups:")
figure, axes = plt.subplots(2, 3, figsize=(12, 7), layout="constrained")
for (above, below), (shape, groups) in zip(axes.T, shapes.items(), strict=True):
    points = np.vstack([rng.normal(center, spread, (size, 2)) for center, spread, size in groups])
    frame = pd.DataFrame(points, columns=["x", "y"])
    truth = pd.Series(np.repeat([1, 2], [size for _, _, size in groups]))
    found = pdcluster.match(frame.cluster.kmeans(2), truth)
    print(f"  {shape}: {pdcluster.agreement(found, truth):.2f}")
    for ax, labels, title in ((above, truth, "true groups"), (below, found, "k-means")):
        frame.cluster.plot_scatter(labels, "x", "y", equal=True, legend=False, ax=ax)
        ax.set_title(f"{shape}: {title}")
figure.savefig(pictures / "college_where_kmeans_misleads.png")
print(f"\nThe pictures are in {pictures.resolve()}")
