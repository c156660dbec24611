"""Records the text that playback paints."""

import re
from decimal import Decimal

from PySide6.QtCore import QRectF

from perceptron_lab.gui.base import painting
from perceptron_lab.gui.views.diagram import rendering
from perceptron_lab.gui.views.diagram.playback import renderer, values

_NUMBER = re.compile(r"(?:∇?b = |∇ )?(−?[\d.]+(?:e−?\d+)?)(?: [▲▼])?")


def record_numbers(monkeypatch):
    """Return a list that receives (module, center, text, number) for each number that playback paints."""
    records = []
    for module in (values, renderer, rendering):

        def draw_text(painter, rect, text, *arguments, module=module, **options):
            if match := _NUMBER.fullmatch(text):
                records.append((module, QRectF(rect).center(), text, Decimal(match[1].replace("−", "-"))))
            painting.draw_text(painter, rect, text, *arguments, **options)

        monkeypatch.setattr(module, "draw_text", draw_text)
    return records


def is_rounding_of(number, value):
    """Return whether the Decimal `number` equals `value` to within half of its last digit."""
    return abs(float(number) - value) <= 0.5000001 * 10.0 ** number.as_tuple().exponent
