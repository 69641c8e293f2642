# Each of R's three algorithms from the same distinct rows as centres.

set.seed(1)
run_all <- function(x, k) {
  rows <- sample(which(!duplicated(x)), k)
  algorithms <- c("Hartigan-Wong", "Lloyd", "MacQueen")
  runs <- lapply(setNames(algorithms, tolower(algorithms)), function(algorithm) {
    # R gives up on an empty cluster, with a warning or an error; such runs are left out.
    tryCatch(
      {
        fit <- kmeans(x, x[rows, ], iter.max = 300, algorithm = algorithm)
        list(labels = unname(fit$cluster), withinss = fit$withinss, iterations = fit$iter)
      },
      condition = function(condition) NULL
    )
  })
  list(rows = rows - 1, runs = Filter(Negate(is.null), runs))
}
ks <- c(2, 3, 3, 4, 5, 7, 9, 12, 20)
write_fixture(lapply(datasets, function(x) lapply(ks, run_all, x = x)), "kmeans")
