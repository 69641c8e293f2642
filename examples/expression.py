"""An annotated heat map of gene expression, and the tree of its samples."""

from pathlib import Path

import pdcluster

pictures = Path("pictures")
pictures.mkdir(exist_ok=True)

genes, tissue = pdcluster.datasets.tissues()
heatmap = genes.cluster.plot_heatmap(metric="correlation", column_colors=tissue)

heatmap.savefig(pictures / "expression_heatmap.png", dpi=150)

# Do the samples fall into their tissues?
tree = genes.T.cluster.hclust("ward", scale=False)
tree.plot(k=7, colors=tissue).figure.savefig(pictures / "expression_samples.png")
print(tissue.groupby(tree.cutree(7)).value_counts())
