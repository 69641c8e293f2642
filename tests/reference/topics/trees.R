# hclust's trees. Heights are kept as a checksum of their bits, which is small and exact.

methods <- c("single", "complete", "average", "mcquitty", "ward.D", "ward.D2", "centroid", "median")

describe <- function(distances, method) {
  tree <- hclust(distances, method)
  # Rounding can leave a height one bit below its predecessor; pdcluster levels those.
  heights <- if (method %in% c("centroid", "median")) tree$height else cummax(tree$height)
  list(
    merges = checksum(t(tree$merge)),
    heights = checksum(heights),
    order = checksum(tree$order),
    cuts = checksum(cutree(tree, c(2, 3, 5)))
  )
}

checksum <- function(values) {
  path <- tempfile()
  writeBin(as.double(values), path, endian = "little")
  unname(tools::md5sum(path))
}

by_method <- function(distances) sapply(methods, describe, distances = distances, simplify = FALSE)

# Few distinct values make many ties. Tenths add near ties, which only the last bit decides.
set.seed(1)
grids <- lapply(1:40, function(case) {
  rows <- if (case <= 2) 400 else sample(6:60, 1)
  points <- matrix(sample(0:sample(2:6, 1), rows * sample(2:4, 1), replace = TRUE), rows)
  divisor <- if (case %% 2) 1 else 10
  list(points = points, divisor = divisor, trees = by_method(dist(points / divisor)))
})

write_fixture(list(
  datasets = lapply(datasets, function(points) by_method(dist(points))),
  iris = list(
    manhattan = by_method(dist(datasets$iris, "manhattan")),
    maximum = by_method(dist(datasets$iris, "maximum")),
    minkowski = by_method(dist(datasets$iris, "minkowski", p = 3))
  ),
  grids = grids
), "trees")
