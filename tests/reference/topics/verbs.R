# Scaling, bootstrap stability and the adjusted Rand index.

bits <- function(x) sprintf("%.17g", x)
iris <- datasets$iris
arrests <- scale(datasets$usarrests)
cut_of <- function(x, method, k) cutree(hclust(dist(x), method), k)

set.seed(1)
boot <- function(x, ...) {
  fit <- fpc::clusterboot(x, B = 2000, count = FALSE, ...)
  # In order of first appearance.
  fit$bootmean[unique(fit$partition)]
}

write_fixture(list(
  scaled_iris = bits(scale(iris)),
  uncentred_iris = bits(scale(iris, center = FALSE)),
  robust_iris = bits(scale(iris, apply(iris, 2, median), apply(iris, 2, IQR))),
  scaled_iris_merges = hclust(dist(scale(iris)), "average")$merge,
  cophenetic = bits(cophenetic(hclust(dist(datasets$mtcars), "centroid"))),
  stability_kmeans = boot(arrests, clustermethod = fpc::kmeansCBI, krange = 4, runs = 30),
  stability_complete = boot(
    datasets$usarrests, clustermethod = fpc::hclustCBI, k = 5, method = "complete", scaling = FALSE
  ),
  adjusted_rand = fpc::cluster.stats(
    dist(iris), cut_of(iris, "average", 3), cut_of(iris, "complete", 5), compareonly = TRUE
  )$corrected.rand
), "verbs")
