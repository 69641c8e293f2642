import numpy as np
import pytest

import pdcluster
from tests.plots.drawn import words


def test_bars_are_the_widths_of_the_named_rows(make, arrests):
    labels = arrests.cluster.cutree(3).to_numpy()
    frame = make(arrests.reset_index())
    ax = pdcluster.plot_silhouette(frame, labels, "manhattan", row_names="state")
    expected = arrests.cluster.silhouette(labels, "manhattan")
    expected = expected.sort_values(["cluster", "width"], ascending=[True, False])
    bars = [patch.get_data() for patch in ax.patches]
    np.testing.assert_allclose(np.concatenate([bar.values for bar in bars]), expected["width"])
    assert words(ax.get_yticklabels()) == expected.index.tolist()
    np.testing.assert_allclose(ax.get_yticks(), np.concatenate([b.edges[1:] - 0.5 for b in bars]))
    assert words(ax.texts) == [
        *(
            f"{cluster} (n = {len(widths)}), mean {widths.mean():.2f}"
            for cluster, widths in expected.groupby("cluster")["width"]
        ),
        f"mean {expected['width'].mean():.2f}",
    ]
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(expected["width"].mean())


def test_a_sample_is_declared_and_keeps_every_cluster_with_its_true_size(make):
    frame = make([*range(99), 999])
    ax = pdcluster.plot_silhouette(frame, [1] * 99 + [2], sample=10, columns="x")
    assert "sample of 10 of 100 rows" in ax.get_xlabel()
    assert [text.split(",")[0] for text in words(ax.texts[:2])] == ["1 (n = 99)", "2 (n = 1)"]
    assert words(ax.get_yticklabels())[-1] == "99"


def test_a_large_cluster_keeps_its_extremes_in_view(college):
    labels = college["Private"]
    ax = college.cluster.plot_silhouette(labels)
    widths = college.cluster.silhouette(labels)["width"]
    outline = ax.patches[1].get_data().values
    assert (outline[0], outline[-1]) == tuple(widths[labels == "Yes"].agg(["max", "min"]))
    assert ax.get_xlim()[0] < widths.min() < 0


def test_one_cluster_is_refused(arrests):
    with pytest.raises(ValueError, match="at least 2 clusters"):
        arrests.cluster.plot_silhouette(np.ones(50))
