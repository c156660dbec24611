"""The slide's body: two panes that each show one view, the loss curve and the advice."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QPaintEvent, QShortcut
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from perceptron_lab.gui.base import theme
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.presentation.slide_setup import SlideSetup
from perceptron_lab.gui.presentation.slide_status import ActivationSummary, LossStrip, SlideLegend, SlideNotice
from perceptron_lab.gui.views.calculation.page import CalculationPage
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.views.neuron.panel import NeuronPanel
from perceptron_lab.gui.views.plane.plot import PlanePlot
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.views.plane.separability_bar import SeparabilityBar
from perceptron_lab.gui.widgets.buttons import Button, Dropdown
from perceptron_lab.gui.widgets.card import Card
from perceptron_lab.gui.widgets.labels import create_paragraph
from perceptron_lab.gui.widgets.layouts import (
    LayoutItem,
    Stretch,
    build_hbox,
    build_scroll_area,
    build_vbox,
    wrap_layout,
)
from perceptron_lab.insight.images import get_images
from perceptron_lab.lessons.controls import PAGES
from perceptron_lab.lessons.model import LessonStep
from perceptron_lab.translation import N_, _
from perceptron_lab.view_registry import VIEWS

_TITLES = {**PAGES, "network": N_("Network"), "verdict": N_("Show why"), "setup": N_("Settings")}
_PAGE_BY_CONTROL = {
    "activation": "neuron",
    "thresholds": "neuron",
    "apply": "calculation",
    "calculation-mode": "calculation",
    "why": "verdict",
}
_COMPACT_LABEL_SIZE = 40, 19  # Used when the default spacing would omit a weight label.
# Other pages need the whole width.
_HALF_WIDTH_PAGES = ("network", "neuron", "verdict", "setup", "plane", "hidden-space", "gallery")
_FULL_WIDTH_CONTROLS = ("parts", "layers", "activation")
_TABLE_HEIGHT = 120  # Any taller, and the larger font makes the columns overflow.


class _SlideDiagram(Diagram):
    _labeled_layout: NetworkLayout | None = None

    def paintEvent(self, event: QPaintEvent) -> None:
        layout = self.network_layout
        if (
            not self.player.playback
            and layout is not self._labeled_layout
            and 0 < len(layout.labels) < len(layout.links)
        ):
            compact = layout.place_labels(layout.links, _COMPACT_LABEL_SIZE)
            layout.labels = max(layout.labels, compact, key=len)
        self._labeled_layout = layout
        super().paintEvent(event)

    def event(self, event: QEvent) -> bool:
        # Without an active gesture, Escape leaves the presentation.
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        return False if is_escape and not self.gesture else super().event(event)


class _UncaptionedScene(PlotScene):
    @property
    def equation(self) -> str:
        return ""


class _SlidePlot(PlanePlot):
    """A plane plot that shows the decision line's equation in a wrapping caption, to save width."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.caption = create_paragraph()
        self.caption.setFont(theme.get_number_font(11))
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setMinimumSize(100, 60)

    @property
    def scene(self) -> PlotScene:
        return _UncaptionedScene(**vars(super().scene))

    def refresh_view(self) -> None:
        super().refresh_view()
        self.caption.setText(super().scene.equation)
        self.caption.setVisible(bool(self.caption.text()))


class SlidePane(Card):
    """Shows one of `pages`, with a page menu and a maximize button."""

    changed = Signal()

    def __init__(self, document: Document, pages: dict[str, QWidget], *tools: LayoutItem) -> None:
        self.pages, self._document = pages, document
        self.page_id = next(iter(pages))
        self.menu = Dropdown(_("What to show"), {}, kind="quiet", height=18)
        self.menu.selected.connect(self.show_page)
        self.maximize_button = Button(icon="expand", tooltip=_("Fill the window"), kind="quiet", height=18)
        self.maximize_button.setCheckable(True)
        header = build_hbox(self.menu, None, *tools, self.maximize_button)
        items = (Stretch(page, 1000) for page in pages.values())  # The spacer gets only the leftover height.
        super().__init__(build_vbox(header, *items, None, spacing=0, margins=(2, 1, 2, 4)))
        self.maximize_button.toggled.connect(
            lambda is_checked: self.maximize_button.set_label("", "shrink" if is_checked else "expand")
        )
        self.maximize_button.toggled.connect(self.changed)
        for page in pages.values():
            page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            page.hide()

    @property
    def available_ids(self) -> list[str]:
        hidden = self._document.permissions.hidden_ids
        if get_images(self._document.experiment):
            hidden |= {"plane", "verdict"}
        return [
            page_id
            for page_id, page in self.pages.items()
            if page_id not in hidden and (not isinstance(page, View) or page.is_applicable())
        ]

    def show_page(self, page_id: str) -> None:
        self.page_id = page_id
        self.maximize_button.setChecked(page_id not in _HALF_WIDTH_PAGES)
        self.changed.emit()

    def refresh_pane(self) -> None:
        available = self.available_ids
        if available and self.page_id not in available:
            self.page_id = available[0]
        self.menu.choices = {page_id: _(_TITLES[page_id]) for page_id in available or [self.page_id]}
        self.menu.show_value(self.page_id)
        for page_id, page in self.pages.items():
            page.setVisible(page_id == self.page_id)


class SlidePages(View):
    page_changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.diagram, self.plot = _SlideDiagram(document), _SlidePlot(document)
        self.separability_bar = SeparabilityBar(document)
        self.legend, self.setup = SlideLegend(document), SlideSetup(self.diagram)
        self.loss, self.notice = LossStrip(document), SlideNotice(document)
        self.notice.units_highlighted.connect(self.diagram.flag_units)
        plane = wrap_layout(build_vbox(Stretch(self.plot), self.plot.caption, self.legend, spacing=0))
        left: dict[str, QWidget] = {"network": self.diagram}
        right: dict[str, QWidget] = {}
        for view_id, spec in VIEWS.items():
            if spec.is_presentable:
                pages = left if spec.pane in ("network", "neuron") else right
                pages[view_id] = plane if view_id == "plane" else spec.create_view(document)
        left["verdict"] = build_scroll_area(build_vbox(self.separability_bar, None))
        left["setup"] = self.setup
        self.neuron, self.calculation = cast(NeuronPanel, left["neuron"]), cast(CalculationPage, left["calculation"])
        self.diagram.graph_requested.connect(self._open_graph)
        QShortcut(QKeySequence("Ctrl+G"), self).activated.connect(self._open_graph)
        self.diagram.setMinimumSize(150, 80)
        self.diagram.player.viewport_changed.connect(self._on_playback_toggled)
        self.separability_bar.explained.connect(self.plot.set_overlap_proof)
        body = self.neuron.formula.parentWidget()
        if body and isinstance(body_layout := body.layout(), QBoxLayout):
            body_layout.insertWidget(0, self.neuron.formula)  # In the header row it would be clipped.
            self.neuron.formula.setMinimumHeight(20)
        play_button = self.diagram.player.start_button
        play_button.setFixedHeight(18)
        self.activations = ActivationSummary(document)
        self.setup_button = Button(_("Settings"), self._toggle_setup, kind="quiet", height=18)
        self.setup_button.setCheckable(True)
        self.left, self.right = (
            SlidePane(document, left, Stretch(self.activations, 100), play_button),
            SlidePane(document, right, self.setup_button),
        )
        self.pages = left | right
        self.pages["truth-table"].setMaximumHeight(_TABLE_HEIGHT)
        self._left_column = wrap_layout(build_vbox(Stretch(self.left, 63), Stretch(self.loss, 37), spacing=4))
        self._row = build_hbox(self._left_column, self.right, spacing=4)
        for column in (self._left_column, self.right):
            column.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(build_vbox(Stretch(self._row), self.notice, spacing=0))
        for pane in (self.left, self.right):
            pane.changed.connect(partial(self._on_pane_changed, pane))

    def set_up_step(self, step: LessonStep | None) -> None:
        """Show the pages that `step` opens or refers to, by default the network and the plane."""
        self.left.show_page("network")
        self.right.show_page("plane")
        if step is None:
            return
        target = step.point_at or ""
        opened = [page_id for page_id in step.open if page_id not in ("rule", "loss")]  # They would cover the plane.
        for page_id in (*opened, _PAGE_BY_CONTROL.get(target, target)):
            if page_id in self.pages and page_id != "network":
                self.reveal_control(self.pages[page_id])
        if target in _FULL_WIDTH_CONTROLS:
            self.left.maximize_button.setChecked(True)

    def get_open_pages(self) -> tuple[list[str], str | None]:
        page_ids = [pane.page_id for pane in (self.left, self.right) if pane.isVisible() and pane.page_id in PAGES]
        maximized = (pane.page_id for pane in (self.left, self.right) if pane.maximize_button.isChecked())
        return page_ids, next((page_id for page_id in maximized if page_id in (*PAGES, "network")), None)

    def open_pages(self, page_ids: Sequence[str], maximized_id: str | None) -> None:
        """Show the pages of a lecture's slide. Of several that need the whole width, the last is shown."""
        self.set_up_step(None)
        for page_id in sorted(page_ids, key=lambda page_id: page_id not in _HALF_WIDTH_PAGES):
            if page_id in self.pages and page_id != "loss":  # The strip shows the loss.
                self.reveal_control(self.pages[page_id])
        for pane in (self.left, self.right):
            if maximized_id in pane.available_ids:
                pane.show_page(maximized_id)
                pane.maximize_button.setChecked(True)

    def _toggle_setup(self) -> None:
        self.left.show_page("setup" if self.setup_button.isChecked() else "network")

    def maximize_diagram(self) -> None:
        self.left.show_page("network")
        self.left.maximize_button.setChecked(True)

    def _on_playback_toggled(self) -> None:
        if self.diagram.player.playback:
            self.maximize_diagram()
        elif self.left.page_id == "network":
            self.left.maximize_button.setChecked(False)

    def _open_graph(self) -> None:
        self.reveal_control(self.calculation)
        self.calculation.open_graph()

    def reveal_control(self, control: QWidget) -> None:
        for pane in (self.left, self.right):
            for page_id, page in pane.pages.items():
                if page.isAncestorOf(control) and page_id in pane.available_ids:
                    pane.show_page(page_id)

    def _on_pane_changed(self, pane: SlidePane) -> None:
        other = self.right if pane is self.left else self.left
        if other.maximize_button.isChecked() and (pane.maximize_button.isChecked() or not pane.isVisibleTo(self)):
            with QSignalBlocker(other):
                other.maximize_button.setChecked(False)
        self.refresh_view()

    def get_state_key(self) -> object:
        hidden_ids = self.document.permissions.hidden_ids
        return self.left.available_ids, self.right.available_ids, self.loss.is_applicable(), hidden_ids

    def refresh_view(self) -> None:
        left, right = self.left, self.right
        has_right = bool(right.available_ids)
        right.setVisible(has_right and not left.maximize_button.isChecked())
        self._left_column.setVisible(not (has_right and right.maximize_button.isChecked()))
        self.loss.setVisible(self.loss.is_applicable() and not right.isHidden() and right.page_id != "loss")
        self.notice.setVisible("advice" not in self.document.permissions.hidden_ids and not right.isHidden())
        for pane in (left, right):
            pane.refresh_pane()
        self.setup_button.setVisible(self.setup.is_applicable() and not right.maximize_button.isChecked())
        self.activations.setVisible(left.page_id == "network")
        self.setup_button.setChecked(left.page_id == "setup")
        percent = 57 if right.page_id == "plane" else 46
        self._row.setStretch(0, percent)
        self._row.setStretch(1, 100 - percent)
        self.page_changed.emit()
