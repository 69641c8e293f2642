# What FactoMineR's catdes says of four groups of colleges.

describe <- function(frame, labels) {
  found <- FactoMineR::catdes(data.frame(cluster = factor(labels), frame), 1, proba = 1)
  rows <- function(tables) {
    do.call(rbind, lapply(names(tables), function(cluster) {
      table <- tables[[cluster]]
      data.frame(cluster = as.integer(cluster), name = rownames(table), table, row.names = NULL)
    }))
  }
  list(labels = labels, numbers = rows(found$quanti), levels = rows(found$category))
}

colleges <- read.csv("pdcluster/datasets/college.csv.gz", row.names = 1, stringsAsFactors = TRUE)
tree <- hclust(dist(scale(datasets$college)), "ward.D2")
write_fixture(describe(colleges, unname(cutree(tree, 4))), "explaining")
