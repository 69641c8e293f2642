"""Segment the colleges in polars, explain the segments, and assign rows that came later."""

from pathlib import Path

import polars as pl

import pdcluster

college = pl.from_pandas(pdcluster.datasets.college().reset_index())
known, new = college.head(-5), college.tail(5)

# polars has no index, so row_names= says which column names the rows.
fit = known.cluster.kmeans(4, scale=True, row_names="college")
print(known.cluster.profile(fit).select("cluster", "size", "Private", "Enroll", "Outstate"))
print(known.cluster.exemplars(fit, n=1).select("cluster", "college"))
print(new.select("college").hstack(fit.predict(new, details=True)))

pictures = Path("pictures")
pictures.mkdir(exist_ok=True)
known.cluster.plot_scatter(fit).figure.savefig(pictures / "segments_scatter.png")
known.cluster.plot_silhouette(fit).figure.savefig(pictures / "segments_silhouette.png")

largest = college.top_k(30, by="Enroll").cluster.hclust("ward", scale=True, row_names="college")
largest.plot(k=3).figure.savefig(pictures / "segments_largest_colleges.png")
print(f"The pictures are in {pictures.resolve()}")
