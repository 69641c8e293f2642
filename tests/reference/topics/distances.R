# daisy's Gower distances on mixed columns with gaps, as text that keeps every bit.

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

write_fixture(list(
  points = unname(data.matrix(frame)),
  kinds = c(rep("interval", 3), "nominal", "interval", "asymmetric", "asymmetric"),
  gower = sprintf("%.17g", suppressWarnings(cluster::daisy(frame, "gower")))
), "distances")
