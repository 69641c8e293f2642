# The total distance that cluster::pam reaches, for k = 1..12.

totals <- function(distances) sapply(1:12, function(k) {
  medoids <- cluster::pam(distances, k, diss = TRUE)$id.med
  sum(apply(as.matrix(distances)[, medoids, drop = FALSE], 1, min))
})

numeric_totals <- function(x) list(
  euclidean = totals(dist(x)),
  scaled = totals(dist(scale(x))),
  manhattan = totals(dist(x, "manhattan"))
)

read_mixed <- function(name) {
  read.csv(sprintf("pdcluster/datasets/%s.csv.gz", name), row.names = 1, stringsAsFactors = TRUE)
}
pbc <- read_mixed("pbc")
gower <- function(frame, ...) totals(suppressWarnings(cluster::daisy(frame, "gower", ...)))

write_fixture(list(
  numeric = lapply(datasets, numeric_totals),
  gower = list(pbc = gower(pbc), college = gower(read_mixed("college"))),
  weighted_gower = gower(pbc, weights = seq_along(pbc)),
  pairwise = totals(dist(scale(pbc[sapply(pbc, is.numeric)])))
), "kmedoids")
