# Scaled values and trees of answers from 1 to 5, whose many ties rest on the last bit of each sum.
# Run it on x86-64, where R sums with a 64-bit significand.

stopifnot(.Machine$longdouble.digits == 64)
set.seed(1)
bits <- function(x) sprintf("%.17g", x)
scaling_of <- function(x) {
  scaled <- scale(x)
  list(center = bits(attr(scaled, "scaled:center")), scale = bits(attr(scaled, "scaled:scale")))
}

surveys <- lapply(rep(c("single", "complete", "average", "ward.D2"), 2), function(method) {
  answers <- matrix(sample(5, 1200, replace = TRUE), 300)
  merge <- hclust(dist(scale(answers)), method)$merge
  list(method = method, answers = answers, merge = merge)
})

# Whole numbers over 7 and 10 are the same bits in any language, and keep the file small.
numerators <- matrix(sample(-99:99, 2000 * 4, replace = TRUE), 2000)
numerators[sample(length(numerators), 100)] <- NA

write_fixture(list(
  surveys = surveys,
  numerators = numerators,
  sevenths = scaling_of(numerators / 7),
  wide_tenths = scaling_of(matrix(numerators, 40) / 10)
), "scaling")
