# Writes R's answers to tests/reference/fixtures/. From the project's root:
#   Rscript tests/reference/make_fixtures.R [topic ...]
# Needs the R packages cluster, FactoMineR, fpc, jsonlite and vegan.

source("tests/reference/common.R")
topics <- commandArgs(trailingOnly = TRUE)
if (length(topics) == 0) topics <- sub("\\.R$", "", list.files("tests/reference/topics"))
for (topic in topics) source(sprintf("tests/reference/topics/%s.R", topic))
