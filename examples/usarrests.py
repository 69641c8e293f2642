"""Which US states were alike in crime in 1973? Hierarchical clustering of 50 rows."""

import textwrap
from pathlib import Path

import pandas as pd

import pdcluster

arrests = pdcluster.datasets.usarrests()
tree = arrests.cluster.hclust(method="complete")
labels = tree.cutree(5)

print(tree)
for cluster, states in arrests.groupby(labels):
    print(f"\nCluster {cluster}: {len(states)} states")
    print(textwrap.fill(", ".join(states.index), 88, initial_indent="  ", subsequent_indent="  "))

print("\nMean arrests per 100,000 residents, and percent urban:")
print(arrests.cluster.profile(labels).round(1))

methods = ["complete", "average", "centroid", "centroid.D2"]
cuts = pd.DataFrame({method: arrests.cluster.cutree(5, method=method) for method in methods})
print("\nThe same cut by other linkages:")
print(cuts.head(11))
print("\nCluster sizes:")
print(cuts.apply(pd.Series.value_counts))

try:
    dendrogram = tree.plot(k=5)
except ModuleNotFoundError as error:
    print(f"\n{error}")
else:
    pictures = Path("pictures")
    pictures.mkdir(exist_ok=True)
    dendrogram.figure.savefig(pictures / "usarrests_dendrogram.png", dpi=150)
    arrests.cluster.plot_heatmap(k=5).savefig(pictures / "usarrests_heatmap.png", dpi=150)
    print(f"\nThe pictures are in {pictures.resolve()}")
