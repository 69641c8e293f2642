"""Reading back what is on a pair of axes."""

import itertools

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text

FIRST_COLORS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"]


def words(texts):
    return [text.get_text() for text in texts]


def hexes(colors):
    return [to_hex(color) for color in colors]


def parts(drawn, gid):
    return drawn.findobj(lambda artist: artist.get_gid() == gid)


def legend_of(drawn):
    """The colour of each entry in the legends of strips."""
    found = {}
    for key in parts(drawn, "key"):
        colors = hexes(swatch.get_facecolor() for swatch in key.patches)
        found |= zip(words(key.texts[1:]), colors, strict=True)
    return found


def written(figure):
    """Each text that rendering puts on the page, with its box in pixels."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[text] = Text.get_window_extent(text, renderer)

    Text.draw = record
    try:
        FigureCanvasAgg(figure).draw()
    finally:
        Text.draw = draw
    return found


def assert_legible(figure):
    """No two texts overlap, and none leaves the figure."""
    # A line's box has room for accents and tails, which neighbours may share.
    boxes = [(text.get_text(), box.padded(-1)) for text, box in written(figure).items()]
    assert boxes
    page = figure.bbox
    assert [name for name, box in boxes if (box.p0 < 0).any() or (box.p1 > page.p1).any()] == []
    pairs = itertools.combinations(boxes, 2)
    assert [(a, b) for (a, box), (b, other) in pairs if box.fully_overlaps(other)] == []
