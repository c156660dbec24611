"""Flows blocks onto A4 pages and writes them as PDF. Lengths are pixels at 96 dpi."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QRectF, QSize
from PySide6.QtGui import QFont, QImage, QPageSize, QPainter, QPdfWriter

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import ANTIALIASING, LEFT, RIGHT, draw_text, render_image
from perceptron_lab.gui.export.painters import FigurePainter
from perceptron_lab.lessons.reports import PDF_CREATOR
from perceptron_lab.translation import _

PAGE_SIZE, _MARGIN, _FOOTER_HEIGHT = QSize(794, 1123), 56, 26
WIDTH, HEIGHT = PAGE_SIZE.width() - 2 * _MARGIN, PAGE_SIZE.height() - 2 * _MARGIN - _FOOTER_HEIGHT


class Block(NamedTuple):
    """An unbreakable strip of a page. `paint` draws it with its top left corner at the origin."""

    height: float
    paint: Callable[[QPainter], object] | None = None  # None for a gap, which a page break absorbs.
    keeps_with_next: bool = False


class Handout(NamedTuple):
    """The pages for one reader. `blocks` is a generator, so that it is laid out in the print theme."""

    footer: str
    blocks: Iterator[Block]


class _PdfPainter(FigurePainter):
    def setFont(self, font: Any) -> None:
        font = QFont(font)
        font.unsetFeature(QFont.Tag("tnum"))  # Tabular digits have no Unicode mapping, so they could not be copied.
        super().setFont(font)


def paginate_blocks(blocks: Iterable[Block]) -> list[list[Block]]:
    """Split `blocks` into pages. A run of `keeps_with_next` is split only if it is taller than a page."""
    pages: list[list[Block]] = [[]]
    for block in blocks:
        page = pages[-1]
        if sum(other.height for other in page) + block.height > HEIGHT and block.paint:
            index = next((i + 1 for i in reversed(range(len(page))) if not page[i].keeps_with_next), 0)
            if not index or sum(other.height for other in page[index:]) + block.height > HEIGHT:
                index = len(page)
            pages[-1:] = page[:index], page[index:]
        pages[-1].append(block)
    return pages


def paint_stack(painter: QPainter, blocks: Iterable[Block], x: float = 0, y: float = 0) -> None:
    for block in blocks:
        if block.paint:
            painter.save()
            painter.translate(x, y)
            block.paint(painter)
            painter.restore()
        y += block.height


def _paint_page(painter: QPainter, pages: list[list[Block]], index: int, footer: str) -> None:
    paint_stack(painter, pages[index], _MARGIN, _MARGIN)
    rect, font = QRectF(_MARGIN, _MARGIN + HEIGHT + 10, WIDTH, _FOOTER_HEIGHT - 10), theme.get_font(10)
    page_number = _("Page {number} of {count}").format(number=index + 1, count=len(pages))
    draw_text(painter, rect.adjusted(0, 0, -110, 0), " ".join(footer.split()), theme.LIGHT.muted, font, LEFT)
    draw_text(painter, rect, page_number, theme.LIGHT.muted, font, RIGHT)


def encode_pdf(title: str, handouts: Iterable[Handout]) -> bytes:
    """Return a PDF in which each of `handouts` starts on a new page and has its own page numbers."""
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setResolution(96)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF())
    writer.setTitle(title)
    writer.setCreator(PDF_CREATOR)
    with theme.override_theme(theme.LIGHT), _PdfPainter(writer) as painter:
        painter.setRenderHints(ANTIALIASING)
        for handout_index, handout in enumerate(handouts):
            pages = paginate_blocks(handout.blocks)
            for index in range(len(pages)):
                if handout_index or index:
                    writer.newPage()
                _paint_page(painter, pages, index, handout.footer)
    return bytes(buffer.data().data())


def render_first_page(handout: Handout, pixel_ratio: float) -> QImage:
    with theme.override_theme(theme.LIGHT):
        pages = paginate_blocks(handout.blocks)
        return render_image(PAGE_SIZE, pixel_ratio, lambda painter: _paint_page(painter, pages, 0, handout.footer))
