# The data sets that the fixtures cover, and how a fixture is written.

read_numeric <- function(path) {
  frame <- read.csv(path)
  as.matrix(frame[sapply(frame, is.numeric)])
}

paths <- c(
  Sys.glob("tests/reference/data/*.csv"),
  "pdcluster/datasets/usarrests.csv",
  "pdcluster/datasets/college.csv.gz"
)
datasets <- setNames(lapply(paths, read_numeric), sub("\\..*", "", basename(paths)))

write_fixture <- function(value, name) {
  file <- gzfile(sprintf("tests/reference/fixtures/%s.json.gz", name), "w")
  writeLines(jsonlite::toJSON(value, digits = I(17), auto_unbox = TRUE, na = "null"), file)
  close(file)
}
