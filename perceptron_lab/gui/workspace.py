"""The sidebar and panes, in data-flow order: data, network, input plane."""

from collections.abc import Mapping
from functools import partial
from typing import cast

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSplitter, QWidget

from perceptron_lab.gui.core.dataset_updater import DatasetUpdater
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.lessons.controller import LessonController
from perceptron_lab.gui.lessons.panel import LessonPanel
from perceptron_lab.gui.lessons.step_setup import StepSetup
from perceptron_lab.gui.toolbar import Toolbar
from perceptron_lab.gui.views.calculation.page import CalculationPage
from perceptron_lab.gui.views.data.panel import DataPanel
from perceptron_lab.gui.views.diagram.layer_count import LayerCount
from perceptron_lab.gui.views.diagram.palette import PartsPalette
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.views.inside.page import InsidePage
from perceptron_lab.gui.views.neuron.panel import NeuronPanel
from perceptron_lab.gui.views.notice import NoticeBar
from perceptron_lab.gui.views.perceptron_rule.page import RulePage
from perceptron_lab.gui.views.plane.page import PlanePage
from perceptron_lab.gui.views.scaling import ScalingView
from perceptron_lab.gui.views.settings import SettingsPanel
from perceptron_lab.gui.widgets.card import Card, Pane
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_scroll_area, build_vbox, wrap_layout
from perceptron_lab.lessons.controls import SECTIONS
from perceptron_lab.translation import _
from perceptron_lab.view_registry import VIEWS, PaneId

SIDEBAR_WIDTH, GAP = 216, 8


class Workspace(QWidget):
    def __init__(
        self, document: Document, lessons: LessonController, updater: DatasetUpdater, actions: Mapping[str, QAction]
    ) -> None:
        super().__init__()
        self._actions = actions
        self.views: dict[str, View] = {}  # Filled below: views refresh in the order of their creation.
        self.toolbar = Toolbar(document, lessons, actions, self.views, SIDEBAR_WIDTH)
        self.lesson_panel = LessonPanel(document, lessons)
        self.data, self.settings = DataPanel(document, updater), SettingsPanel(document)
        self.diagram = Diagram(document)
        self.parts, self.scaling = PartsPalette(self.diagram), ScalingView(document)
        panels = self.data, self.scaling, self.parts, self.settings
        sections = build_vbox(*panels, None, spacing=14, margins=(10, 8, 8, 8))
        self.sidebar = Card(build_vbox(build_scroll_area(sections), margins=(0, 2, 2, 2)))
        self.sidebar.setFixedWidth(SIDEBAR_WIDTH)

        self.notice, self.layer_count = NoticeBar(document), LayerCount(self.diagram)
        self.views |= {view_id: spec.create_view(document) for view_id, spec in VIEWS.items()}
        self.neuron, self.plane = cast(NeuronPanel, self.views["neuron"]), cast(PlanePage, self.views["plane"])
        self.rule = cast(RulePage, self.views["rule"])
        self.calculation = cast(CalculationPage, self.views["calculation"])
        self.data.drawing_pad_requested.connect(self.views["drawing"].show_requested)
        self.diagram.graph_requested.connect(self.calculation.open_graph)
        network_page = wrap_layout(build_vbox(self.diagram, self.notice, spacing=0))
        network_tools = self.diagram.player.start_button, self.layer_count
        self.network_pane = Pane({_("Network"): network_page, **self._get_pages("network")}, *network_tools)
        self.diagram.show_requested.connect(partial(self.network_pane.show_page, network_page))
        self.notice.units_highlighted.connect(self.diagram.flag_units)
        self.neuron_pane, self.plane_pane = Pane(self._get_pages("neuron")), Pane(self._get_pages("plane"))
        self.score_pane = Pane(self._get_pages("score"))
        self.panes = (self.network_pane, self.neuron_pane, self.plane_pane, self.score_pane)
        for pane in self.panes:
            pane.maximize_toggled.connect(self._update_visibility)
            for page in pane.tabs:
                if isinstance(page, View):
                    page.show_requested.connect(partial(self._show_page, pane, page))

        self._columns = (
            _build_splitter(Qt.Orientation.Vertical, {self.network_pane: 69, self.neuron_pane: 31}),
            _build_splitter(Qt.Orientation.Vertical, {self.plane_pane: 69, self.score_pane: 31}),
        )
        self.splitter = _build_splitter(Qt.Orientation.Horizontal, {self._columns[0]: 58, self._columns[1]: 42})
        answer_sheet = self.lesson_panel.answer_sheet
        self.body = build_hbox(self.lesson_panel, self.sidebar, Stretch(self.splitter), answer_sheet, spacing=GAP)
        layout = build_vbox(self.toolbar, self.body, spacing=GAP, margins=(GAP, 4, GAP, GAP))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.controls = self._collect_controls()
        self._is_hand_calculation = False
        document.changed.connect(self._update_visibility)
        document.changed.connect(self._update_command_visibility)
        self._update_visibility()
        self.step_setup = StepSetup(
            self, document, lessons, self.controls, self.panes, self.sidebar, self.splitter, self.lesson_panel.goal_list
        )
        self.step_setup.finished.connect(self.restore_focus)
        self.step_setup.sync_step()

    def _get_pages(self, pane_id: PaneId) -> dict[str, QWidget]:
        return {_(spec.title): self.views[view_id] for view_id, spec in VIEWS.items() if spec.pane == pane_id}

    def _collect_controls(self) -> dict[str, QWidget]:
        training, settings, stepper = self.toolbar.training, self.settings, self.calculation.stepper
        return {
            "data": self.data,
            "parts": self.parts,
            "settings": settings,
            "training": training,
            "layers": self.layer_count,
            "score": self.toolbar.metrics,
            "verdict": self.plane.separability,
            "advice": self.notice,
            **self.views,
            "network": self.diagram,
            "train": training.train,
            "step": training.step,
            "rewind": training.rewind,
            "new-start": training.reinitialize,
            "activation": self.neuron.activation,
            "thresholds": self.neuron.form,
            "soften": settings.converter.button,
            "apply": stepper.apply,
            "next-mistake": self.rule.next_mistake,
            "why": self.plane.separability.button,
            "calculation-mode": stepper.mode,
            "method": settings.controls["optimizer"],
            "learning-rate": settings.controls["learning_rate"],
            "l2": settings.controls["l2"],
            "dropout": settings.controls["dropout"],
            **cast(InsidePage, self.views["inside"]).mode_buttons,
            "starting-weights": settings.initializer,
            **{f"tile-{name}": tile for name, tile in self.data.tiles.items()},
        }

    def restore_focus(self) -> None:
        """Focus an answer field or the diagram. Qt would focus an arbitrary button, which Enter would then press."""
        answer_fields = [line.field for line in self.lesson_panel.goal_rows if line.field]
        for control in (*answer_fields, self.diagram, *(pane.maximize_button for pane in self.panes)):
            if control.isVisible():
                control.setFocus()
                return

    def _update_visibility(self) -> None:
        hidden = {self.controls[name] for name in self.lesson_panel.controller.hidden_ids}

        def is_available(widget: QWidget) -> bool:
            return widget not in hidden and (not isinstance(widget, View) or widget.is_applicable())

        for widget in (self.lesson_panel, self.scaling, *(self.controls[name] for name in SECTIONS)):
            widget.setVisible(is_available(widget))
        self.lesson_panel.answer_sheet.update_visibility()
        separability = self.plane.separability  # Its page controls its visibility, so collapse it instead.
        separability.setEnabled(separability not in hidden)
        separability.setMaximumHeight(0 if separability in hidden else self.maximumHeight())
        panes = [pane for pane in self.panes if _set_available_pages(pane, list(filter(is_available, pane.tabs)))]
        for pane in panes:
            for page in pane.tabs:
                if isinstance(page, View) and (title := page.get_title()):
                    pane.set_page_title(page, title)
        maximized = [pane for pane in panes if pane.is_maximized]
        self.sidebar.setVisible(not maximized and any(map(is_available, (self.data, self.parts, self.settings))))
        for widget in (*self._columns, *self.panes):
            widget.setVisible(any(widget.isAncestorOf(pane) for pane in maximized or panes))

    def _update_command_visibility(self) -> None:
        """Hide exports and the pages' commands in a hand calculation, where they would reveal the answers."""
        step = self.lesson_panel.controller.step
        is_hand_calculation = step is not None and step.is_manual_calculation
        if is_hand_calculation != self._is_hand_calculation:
            self._is_hand_calculation = is_hand_calculation
            self.toolbar.export.setVisible(not is_hand_calculation)
            for view in (self.toolbar.export, *(page for pane in self.panes for page in pane.tabs)):
                for command in view.create_commands() if isinstance(view, View) else ():
                    self._actions[command.name].setVisible(not is_hand_calculation)

    def _show_page(self, pane: Pane, page: QWidget) -> None:
        if all(self.controls[name] is not page for name in self.lesson_panel.controller.hidden_ids):
            pane.show_page(page)


def _set_available_pages(pane: Pane, available: list[QWidget]) -> bool:
    """Show the tabs of the `available` pages of `pane`, and return whether there are any."""
    if available:
        for page in (*available, *pane.tabs):  # New tabs first, so that the pane is never without one.
            pane.set_page_available(page, page in available)
    return bool(available)


def _build_splitter(orientation: Qt.Orientation, weights: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=GAP, childrenCollapsible=False)
    for widget in weights:
        splitter.addWidget(widget)
    splitter.setSizes([100 * weight for weight in weights.values()])
    return splitter
