# clusGap on squared distances, whose W is half the within sum of squares; and the rules of maxSE.

set.seed(1)
gap_by <- function(x, cluster, space, references = 400, ...) {
  table <- cluster::clusGap(
    x, cluster, K.max = 5, B = references, d.power = 2, spaceH0 = space, verbose = FALSE, ...
  )$Tab
  list(
    log_w = table[, "logW"] + log(2),
    expected_log_w = table[, "E.logW"] + log(2),
    se = table[, "SE.sim"]
  )
}
hcut <- function(x, k, method) list(cluster = cutree(hclust(dist(x), method), k))
gap_of <- function(x) {
  list(
    pca = gap_by(x, kmeans, "scaledPCA", nstart = 20, iter.max = 100),
    box = gap_by(x, kmeans, "original", nstart = 20, iter.max = 100)
  )
}
answers <- lapply(datasets[c("iris", "ruspini", "usarrests")], gap_of)

answers$methods <- list(
  ward = gap_by(datasets$usarrests, hcut, "scaledPCA", method = "ward.D2"),
  average = gap_by(datasets$usarrests, hcut, "scaledPCA", method = "average"),
  kmedoids = gap_by(datasets$usarrests, cluster::pam, "scaledPCA")
)

rules <- c("globalSEmax", "firstSEmax", "Tibs2001SEmax", "firstmax", "globalmax")
answers$rules <- lapply(1:60, function(number) {
  # Eighths are exact, and so few values give ties.
  gap <- cumsum(sample(-2:4, 7, replace = TRUE)) / 8
  se <- sample(0:4, 7, replace = TRUE) / 8
  chosen <- sapply(rules, function(rule) cluster::maxSE(gap, se, rule), simplify = FALSE)
  list(gap = gap, se = se, chosen = chosen)
})
write_fixture(answers, "gap")
