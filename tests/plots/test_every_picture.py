"""What holds for all pictures: colours, users' text, small frames, and matplotlib's state."""

import io
import itertools
import sys
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import pdcluster
from pdcluster.plots.colors import PALETTE, colors_of
from tests.plots.drawn import FIRST_COLORS, hexes, words

PICTURES = {
    "tree": lambda frame, labels, **options: frame.cluster.hclust().plot(2, **options),
    "elbow": lambda frame, labels, **options: frame.cluster.elbow(2).plot(**options),
    "gap": lambda frame, labels, **options: frame.cluster.gap(1, b=2).plot(**options),
    "scatter": pdcluster.plot_scatter,
    "profile": pdcluster.plot_profile,
    "silhouette": pdcluster.plot_silhouette,
    "heatmap": lambda frame, labels, **options: frame.cluster.plot_heatmap(2, **options),
}
every_picture = pytest.mark.parametrize("draw", PICTURES.values(), ids=PICTURES)
SMALL = pd.DataFrame({"x": [0, 1, 9, 11], "y": [3, 1, 4, 1]})


@every_picture
@pytest.mark.parametrize("frame", [SMALL[:2], SMALL[["x"]]], ids=["two rows", "one column"])
def test_small_frames_render_and_settings_stay(draw, frame, monkeypatch):
    monkeypatch.setattr(plt, "show", pytest.fail)
    before = plt.rcParams.copy()
    draw(frame, [1, 2, 2, 2][: len(frame)]).figure.draw_without_rendering()
    assert plt.rcParams == before
    assert len(plt.get_fignums()) == 1


@every_picture
def test_given_axes_are_used_and_their_figure_keeps_its_size(draw):
    figure, ax = plt.subplots(figsize=(5, 5))
    assert draw(SMALL, [1, 1, 2, 2], ax=ax) in (ax, figure)
    assert (figure.get_size_inches().tolist(), len(plt.get_fignums())) == ([5, 5], 1)
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        draw(SMALL, [1, 1, 2, 2], ax=figure)


@every_picture
def test_a_given_figure_keeps_its_width_and_needs_no_pyplot(draw, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    figure = Figure(figsize=(7, 1))
    assert draw(SMALL, [1, 1, 2, 2], ax=figure).figure is figure
    figure.savefig(io.BytesIO(), format="svg")
    assert figure.get_figwidth() == 7
    assert figure.get_figheight() > 1.5
    ours = [module for name, module in sys.modules.items() if name.startswith("pdcluster.")]
    assert not [module for module in ours if hasattr(module, "plt")]


@every_picture
def test_without_matplotlib_the_error_has_the_fix(draw, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("pdcluster.plots")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match="pip install matplotlib"):
        draw(SMALL, [1, 1, 2, 2])


ROWS = ["$row^$", "<b>", "two lines", "A" * 21 + "…" + "A" * 19 + "end"]
COLUMNS = ["$a^$, b", "_c"]


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (PICTURES["tree"], ROWS),
        (PICTURES["heatmap"], [*ROWS[:3], "A" * 10, *COLUMNS]),
        (PICTURES["silhouette"], [*ROWS, "$k^$ (n = 2)", "_k (n = 2)"]),
        (partial(pdcluster.plot_profile, rank=False), [*COLUMNS, "$k^$\nn = 2", "text: $cell^$"]),
        (
            lambda frame, labels: frame.cluster.plot_scatter(labels, *frame.columns[:2]),
            [*COLUMNS, *ROWS[:3], "$k^$ (n = 2)", "_k (n = 2)"],
        ),
        (partial(pdcluster.plot_profile, kind="lines"), [*COLUMNS, "$k^$ (n = 2)", "_k (n = 2)"]),
    ],
)
def test_names_stay_text(draw, expected):
    frame = SMALL.assign(text=["#", "#", "$cell^$", "$cell^$"])
    frame.index = ["$row^$", "<b>", "two\nlines", "A" * 500 + "end"]
    frame.columns = pd.MultiIndex.from_tuples([("$a^$", "b"), ("_c", ""), ("text", "")])
    figure = draw(frame, ["$k^$", "$k^$", "_k", "_k"]).figure
    figure.draw_without_rendering()  # as a formula, each of these would be a syntax error
    texts = words(figure.findobj(Text))
    assert [name for name in expected if not any(text.startswith(name) for text in texts)] == []


@pytest.mark.parametrize("labels", [[2, 2, 5, 5], [2.0, 2.0, 5.0, 5.0]])
def test_a_number_keeps_its_colour_when_others_are_absent(labels):
    expected = [FIRST_COLORS[1], FIRST_COLORS[4]]
    assert (
        hexes(SMALL.cluster.plot_scatter(labels).collections[0].get_facecolors()[::2]) == expected
    )
    band = SMALL.cluster.plot_profile(labels).collections[0]
    assert hexes(band.get_facecolors()[:-1]) == expected
    bars = SMALL.cluster.plot_silhouette(labels).patches
    assert hexes(bar.get_facecolor() for bar in bars) == expected


@pytest.mark.parametrize("labels", [["a", "b"], [-1, 0], [0, 1], [1, 41], [1.5, 2], [False, True]])
def test_other_labels_take_the_colours_in_order(labels):
    assert hexes(colors_of(labels)) == FIRST_COLORS[:2]


def test_other_scripts_get_a_font_that_has_them(monkeypatch):
    # Of the fonts that come with matplotlib, this one lacks the letters and another has them.
    monkeypatch.setitem(plt.rcParams, "font.family", ["DejaVu Serif"])
    frame = SMALL.set_axis(["שלום", "ᐃᓄᒃ"], axis=1).set_axis(["א", "ב", "ג", "ד"])
    labels = ["ה", "ה", "ש", "ש"]
    for name in ("tree", "scatter", "profile", "silhouette", "heatmap"):
        PICTURES[name](frame, labels).figure.draw_without_rendering()  # a missing glyph warns
    assert len(frame.cluster.plot_scatter(labels).xaxis.label.get_fontfamily()) > 1


def test_forty_colours_differ_and_then_repeat():
    colors = hexes(colors_of(range(1, 81)))
    assert len(set(colors)) == 40
    assert colors[:40] == colors[40:]


@pytest.mark.parametrize(
    "sight",  # Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB
    [
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
    ids=["protanopia", "deuteranopia", "tritanopia"],
)
def test_the_first_ten_colours_stay_apart_for_the_colour_blind(sight):
    seen = np.clip(PALETTE[:10, :3] ** 2.2 @ np.transpose(sight), 0, 1)
    to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
    x, y, z = np.cbrt(to_xyz @ seen.T)
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2)) > 12
