# clusGap on squared distances. Its W is half the within sum of squares.

set.seed(1)
gap_of <- function(x) {
  lapply(c(pca = "scaledPCA", box = "original"), function(space) {
    table <- cluster::clusGap(
      x, kmeans, K.max = 5, B = 400, d.power = 2, spaceH0 = space,
      nstart = 20, iter.max = 100, verbose = FALSE
    )$Tab
    list(
      log_w = table[, "logW"] + log(2),
      expected_log_w = table[, "E.logW"] + log(2),
      se = table[, "SE.sim"]
    )
  })
}
write_fixture(lapply(datasets[c("iris", "ruspini", "usarrests")], gap_of), "gap")
