# cluster::silhouette on cuts of average-linkage trees, some of which leave a row on its own.

measure <- function(name, metric, k) {
  distances <- dist(datasets[[name]], metric)
  labels <- unname(cutree(hclust(distances, "average"), k))
  widths <- cluster::silhouette(labels, distances)
  list(
    name = name, metric = metric, labels = labels,
    neighbor = unname(widths[, "neighbor"]), width = unname(widths[, "sil_width"])
  )
}

write_fixture(list(
  measure("ruspini", "euclidean", 4),
  measure("usarrests", "euclidean", 12),
  measure("faithful", "manhattan", 5),
  measure("swiss", "maximum", 8)
), "silhouette")
