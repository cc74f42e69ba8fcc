"""The color scale for sensitivity ratings.

It runs from pale yellow through orange to dark purple with decreasing luminance, so it stays
legible in grayscale and with color blindness. Each color is opaque and has a matching text color,
so it works in both the light and the dark palette. Outline plot marks in the palette's text color.
"""

import numpy as np
from AnyQt.QtGui import QColor, QPalette

from ...core.hierarchy.tree import MAX_RATING

_COLOR_STOPS = np.array(
    [
        (253, 246, 208),
        (252, 211, 130),
        (247, 155, 88),
        (222, 92, 84),
        (170, 48, 112),
        (108, 36, 130),
    ]
)


def get_sensitivity_color(rating: float) -> QColor:
    """Return the color of `rating` on the scale. NaN is treated as 0."""
    positions, value = np.linspace(0, MAX_RATING, len(_COLOR_STOPS)), np.nan_to_num(rating)
    return QColor(*(round(np.interp(value, positions, channel)) for channel in _COLOR_STOPS.T))


def get_faint_color(palette: QPalette) -> QColor:
    """Return the color of hints. Qt's placeholder color is black in Orange's dark palette."""
    color = palette.color(QPalette.ColorRole.Text)
    color.setAlpha(150)
    return color


def get_text_color(rating: float) -> QColor:
    """Return black or white, whichever has more contrast on `get_sensitivity_color(rating)`."""
    return QColor("white" if rating >= 6.85 else "black")
