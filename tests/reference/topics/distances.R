# Distances from dist, daisy, cor and vegan's vegdist, as text that keeps every bit.

exactly <- function(distances) sprintf("%.17g", distances)

set.seed(1)
rows <- 30
with_gaps <- function(column) replace(column, sample(rows, 4), NA)
frame <- data.frame(
  mpg = with_gaps(mtcars$mpg[1:rows]),
  hp = mtcars$hp[1:rows],
  constant = with_gaps(rep(7, rows)),
  gear = with_gaps(factor(mtcars$gear[1:rows])),
  carb = with_gaps(ordered(mtcars$carb[1:rows])),
  manual = with_gaps(mtcars$am[1:rows] == 1),
  straight = mtcars$vs[1:rows] == 1
)

weights <- c(0.3, 2, 1, 1.7, 5, 0.1, 1)
gower <- function(...) exactly(suppressWarnings(cluster::daisy(frame, "gower", ...)))

# Amounts with many zeros. The first two columns are whole, so that every pair has a distance.
amounts <- matrix(round(rexp(rows * 9), 2) * rbinom(rows * 9, 1, 0.6), rows)
amounts[, 1:2] <- round(cbind(runif(rows), 2 + runif(rows)), 6)
signed <- amounts * sample(c(-1, 1), length(amounts), replace = TRUE)
gaps <- col(amounts) > 2 & runif(length(amounts)) < 0.25

answers_for <- function(amounts, signed) list(
  amounts = amounts,
  signed = signed,
  euclidean = exactly(dist(signed)),
  manhattan = exactly(dist(signed, "manhattan")),
  maximum = exactly(dist(signed, "maximum")),
  minkowski = exactly(dist(signed, "minkowski", p = 3)),
  canberra = exactly(dist(signed, "canberra")),
  jaccard = exactly(dist(signed, "binary")),
  braycurtis = exactly(vegan::vegdist(amounts, "bray", na.rm = TRUE)),
  correlation = exactly(as.dist(1 - cor(t(signed), use = "pairwise.complete.obs")))
)

write_fixture(list(
  points = unname(data.matrix(frame)),
  kinds = c(rep("interval", 3), "nominal", "interval", "asymmetric", "asymmetric"),
  gower = gower(),
  weights = weights,
  weighted_gower = gower(weights = weights),
  whole = answers_for(amounts, signed),
  gaps = answers_for(replace(amounts, gaps, NA), replace(signed, gaps, NA)),
  spearman = exactly(as.dist(1 - cor(t(signed), method = "spearman")))
), "distances")
