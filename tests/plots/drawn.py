"""Reading back what is on a pair of axes."""

from matplotlib.colors import to_hex

FIRST_COLORS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"]


def words(texts):
    return [text.get_text() for text in texts]


def hexes(colors):
    return [to_hex(color) for color in colors]
