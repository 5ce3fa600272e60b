"""Fitting the opening of a report onto one screen of 1280 by 800, without losing a warning."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from microbiome_assets.reports.drawing import canvas

if TYPE_CHECKING:
    from microbiome_assets.reports.page import Answer, Point

# In pixels, as report.css lays the page out. Text is measured in a font as wide as any system's.
_SCREEN, _WIDTH = 800, 912
_FIXED, _TILES, _BANNER = 112, 80, 32
_TEXT, _LINE, _GAP, _WARNING_PADDING = 14, 20, 6, 6
_HEADLINE, _HEADLINE_LINE = 19, 25
_BOLD = 1.16


def fitted(answer: Answer, header: Sequence[str], banner: bool) -> tuple[list[Point], list[Point]]:
    """The points to show, and those to fold away under them.

    Points go by their `rank`, the highest first. If that is not enough, the longest of the rest
    are cut to their first sentence, warnings last and at worst to their lead. All that is cut is
    folded away in full.

    Args:
        header: The lines above the headline.
        banner: Whether the page begins with the warning that its data are simulated.
    """
    room = _SCREEN - _FIXED - _TILES * bool(answer.tiles) - _BANNER * banner
    room -= _LINE * sum(_lines("", line, _TEXT) for line in header)
    room -= _HEADLINE_LINE * _lines(answer.headline, "", _HEADLINE)
    shown = dict(enumerate(answer.points))

    def overflows() -> bool:
        return sum(map(_height, shown.values())) > room

    optional = [at for at, point in shown.items() if point.rank and not point.warning]
    for at in sorted(optional, key=lambda at: (answer.points[at].rank, at), reverse=True):
        if overflows():
            del shown[at]
    for warnings, sentences in ((False, 1), (True, 1), (True, 0)):
        for at in sorted(shown, key=lambda at: _height(shown[at]), reverse=True):
            if shown[at].warning == warnings and overflows():
                kept = re.split(r"(?<=\.) (?=[A-Z])", shown[at].text)[:sentences]
                shown[at] = shown[at]._replace(text="".join(kept))
    folded = [point for at, point in enumerate(answer.points) if shown.get(at) != point]
    return list(shown.values()), folded


def _height(point: Point) -> int:
    lines = _lines(point.lead, point.text, _TEXT, _WIDTH - 24 * point.warning)
    return lines * _LINE + _GAP + _WARNING_PADDING * point.warning


def _lines(bold: str, plain: str, size: int, width: int = _WIDTH - 20) -> int:
    scale = size * 72 / canvas.STYLE["font.size"]
    words = [(w, _BOLD) for w in bold.split()] + [(w, 1.0) for w in plain.split()]
    lines, used = 1, 0.0
    for word, weight in words:
        length = canvas.text_width(f"{word} ") * scale * weight
        lines, used = (lines + 1, length) if used + length > width else (lines, used + length)
    return lines
