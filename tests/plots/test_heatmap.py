import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import pdcluster
from tests.plots.drawn import words


@pytest.mark.parametrize("scale", [False, True])
def test_z_scores_in_the_order_of_both_trees(make, arrests, scale):
    frame = make(arrests.reset_index())
    figure = pdcluster.plot_heatmap(frame, 4, method="average", scale=scale, row_names="state")
    cells, _, band, *_ = figure.axes
    z_scores = (arrests - arrests.mean()) / arrests.std()
    tree = arrests.cluster.hclust("average", scale=scale)
    columns = z_scores.T.cluster.hclust("average").order
    assert words(cells.get_yticklabels()) == tree.order.tolist()
    assert words(cells.get_xticklabels()) == columns.tolist()
    np.testing.assert_allclose(cells.images[0].get_array(), z_scores.loc[tree.order, columns])
    labels = tree.cutree(4)[tree.order]
    assert len(band.texts) == 4
    for number in band.texts:
        assert labels.iloc[int(number.get_position()[1])] == int(number.get_text())


def test_values_in_their_own_unit(arrests):
    cells = arrests.cluster.plot_heatmap(z_scores=False, scale=True).axes[0]
    shown = arrests.loc[words(cells.get_yticklabels()), words(cells.get_xticklabels())]
    np.testing.assert_allclose(cells.images[0].get_array(), shown)


def test_averaged_rows_stay_beside_their_cluster():
    frame = pd.DataFrame({"x": np.repeat([0.0, 1.0], [300, 477])})
    cells, _, band, *_ = frame.cluster.plot_heatmap(2, z_scores=False).axes
    shown = cells.images[0].get_array()[:, 0]
    first_size = 2 * band.texts[0].get_position()[1]
    assert len(shown) == 500
    assert np.mean(shown == shown[0]) == pytest.approx(first_size / 777, abs=1 / 500)
    assert cells.get_ylabel() == "777 rows, neighbours averaged"


def test_a_wide_frame_is_averaged_across():
    cells = pd.DataFrame(np.random.default_rng(0).random((5, 900))).cluster.plot_heatmap().axes[0]
    assert cells.images[0].get_array().shape == (5, 500)
    assert cells.get_xlabel() == "900 columns, neighbours averaged"


def test_it_takes_the_place_of_a_subplot(arrests):
    figure, (left, right) = plt.subplots(1, 2)
    assert arrests.cluster.plot_heatmap(ax=right) is figure
    assert right not in figure.axes
    assert all(ax.bbox.x0 > left.bbox.x1 for ax in figure.axes[1:])


def test_what_it_cannot_draw(arrests):
    with pytest.raises(ValueError, match="numbers only"):
        arrests.cluster.plot_heatmap(metric="gower")
    with pytest.raises(ValueError, match="at least 2 rows"):
        arrests.head(1).cluster.plot_heatmap()
    with pytest.raises(ValueError, match="from_square"):
        arrests.cluster.dist().to_frame().cluster.plot_heatmap()
