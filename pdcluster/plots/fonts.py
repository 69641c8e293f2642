"""Users' words in a picture: they stay text, in a font that has their letters."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import matplotlib
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

# These have a placeholder for every letter.
_PLACEHOLDER_FONTS = ("Last Resort", "LastResort", ".LastResort")


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """The style for those texts. A dollar sign starts no formula."""
    families = list(matplotlib.rcParams["font.family"])
    lacking = {ord(letter) for text in texts if not text.isascii() for letter in text}
    if lacking:
        lacking -= _letters_in(findfont(FontProperties()))
        families += _families_with(frozenset(lacking))
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def _letters_in(path: str) -> set[int]:
    try:
        return set(get_font(path).get_charmap())
    except (OSError, RuntimeError):  # matplotlib's list outlives a font that is removed
        return set()


@cache
def _families_with(letters: frozenset[int]) -> list[str]:
    """Installed fonts that have those letters between them, those without serifs first."""
    paths = {
        font.name: font.fname
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal")
    }
    families, lacking = [], set(letters)
    for name in sorted(paths, key=lambda name: ("Sans" not in name, name)):
        if not lacking:
            break
        if not name.startswith(_PLACEHOLDER_FONTS) and (
            found := lacking & _letters_in(paths[name])
        ):
            families.append(name)
            lacking -= found
    return families
