"""The slides as rows with a thumbnail and a caption. A click opens a slide, and a drag moves it."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent

from perceptron_lab.gui.base import painting, theme
from perceptron_lab.gui.base.typesetting import draw_box
from perceptron_lab.gui.lecture.session import LectureSession
from perceptron_lab.gui.lessons.lesson_text import lay_out_text
from perceptron_lab.gui.plotting.thumbnails import Thumbnail, paint_thumbnail
from perceptron_lab.gui.tasks.worker import Worker
from perceptron_lab.gui.widgets.cell_picker import CellPicker
from perceptron_lab.insight.geometry.projection import select_plane
from perceptron_lab.lessons.lecture import Slide
from perceptron_lab.lessons.text_spans import split_spans
from perceptron_lab.translation import _

ROW_HEIGHT, _THUMBNAIL_SIDE, _POLL_MS = 56, 48, 60


class SlideList(CellPicker):
    def __init__(self, session: LectureSession) -> None:
        super().__init__()
        self._session = session
        self._thumbnails: dict[object, Thumbnail | None] = {}  # By slide key. The worker replaces each None.
        self._drop_index: int | None = None
        self._is_dragging = False
        self._worker = Worker(self, _POLL_MS)
        self._worker.finished.connect(self.update)
        self.setAccessibleName(_("Slides"))
        self.selected.connect(self._open_slide)

    def refresh_rows(self) -> None:
        slides = self._session.lecture.slides
        self.current_index = self._session.index
        self.boxes = [QRectF(0, ROW_HEIGHT * i, self.width(), ROW_HEIGHT - 2) for i in range(len(slides))]
        self.setMinimumHeight(ROW_HEIGHT * len(slides))
        for slide in slides:
            if slide.key not in self._thumbnails and slide.experiment.fits_data:
                self._thumbnails[slide.key] = None
                self._worker.submit_task(lambda slide=slide: self._compute_thumbnail(slide))  # type: ignore[misc]
        self.update()

    def _compute_thumbnail(self, slide: Slide) -> None:
        experiment = slide.experiment
        self._thumbnails[slide.key] = Thumbnail(experiment, select_plane(experiment), _THUMBNAIL_SIDE)

    def _open_slide(self, index: int) -> None:
        if index != self._session.index or not self._session.is_on_slide:
            self._session.open_slide(index)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh_rows()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        self._is_dragging = event.button() == Qt.MouseButton.LeftButton and self.find_cell(event.position()) is not None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if self._is_dragging:
            self._drop_index = min(max(int(event.position().y() // ROW_HEIGHT), 0), len(self.boxes) - 1)
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        index, self._drop_index, self._is_dragging = self._drop_index, None, False
        if index is not None:
            self._session.move_slide(index)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, session, changes = painting.create_painter(self), self._session, self._session.get_live_changes()
        for index, (slide, box) in enumerate(zip(session.lecture.slides, self.boxes, strict=False)):
            if box.intersects(QRectF(event.rect())):
                self._paint_row(painter, index, slide, box, index in changes)
        if self._drop_index is not None and self._drop_index != session.index:
            y = max(1, ROW_HEIGHT * (self._drop_index + (self._drop_index > session.index)) - 1)
            painter.setPen(painting.make_pen(theme.get_theme().accent, 2))
            painter.drawLine(0, y, self.width(), y)

    def _paint_row(self, painter: QPainter, index: int, slide: Slide, box: QRectF, is_changed: bool) -> None:
        colors, is_current = theme.get_theme(), index == self.current_index
        if is_current or index == self.hovered_index:
            is_shown = is_current and self._session.is_on_slide
            painting.draw_rounded_rect(painter, box, 7, colors.accent_soft if is_shown else colors.raised)
        number_box = QRectF(0, box.top(), 22, box.height())
        color = colors.accent if is_current else colors.muted
        painting.draw_text(painter, number_box, str(index + 1), color, theme.get_font(12, is_current))
        if is_changed:
            painting.draw_circle(painter, number_box.center() + QPointF(0, 15), 2.5, colors.accent)
        picture = QRectF(22, box.top() + 3, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE)
        paint_thumbnail(painter, picture, self._thumbnails.get(slide.key))
        text_box = QRectF(picture.right() + 6, picture.top(), box.width() - picture.right() - 8, picture.height())
        caption = " ".join(slide.display_caption.split()) or slide.experiment.network.shape
        block = lay_out_text(split_spans(caption, has_formulas=True), 12, round(text_box.width()), 1)
        lines = (block.layout.lineAt(i).rect().bottom() for i in range(block.layout.lineCount()))
        heights = (height for height in (*lines, block.height) if height <= box.height())
        text_box.setHeight(max(heights, default=box.height()))
        text_box.moveTop(box.center().y() - text_box.height() / 2)
        painter.save()
        painter.setClipRect(text_box)  # Whole lines only.
        painter.translate(text_box.topLeft())
        painter.setPen(QColor(colors.text if slide.caption else colors.muted))
        block.layout.draw(painter, QPointF())
        for formula, origin in block.formulas:
            draw_box(painter, formula, origin, colors.text)
        painter.restore()
