from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QResizeEvent
from PySide6.QtWidgets import QMenu

from perceptron_lab.errors import LabError
from perceptron_lab.gui.base.memo import Memo
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.selection import Highlight
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.calculation.answer_field import AnswerField
from perceptron_lab.gui.views.calculation.clipboard import copy_chunks
from perceptron_lab.gui.views.calculation.graph_card import GraphCard
from perceptron_lab.gui.views.calculation.step_card import StepCard
from perceptron_lab.gui.views.calculation.step_list import StepList
from perceptron_lab.gui.views.calculation.update_controls import ApplyButton, RowSelector
from perceptron_lab.gui.widgets.buttons import (
    Button,
    Dropdown,
    IconButton,
    MenuButton,
    add_menu_item,
    translate_choices,
)
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import build_hbox, build_vbox, wrap_layout
from perceptron_lab.insight.calculation import user_answers
from perceptron_lab.insight.calculation.answer_diagnosis import CAUSES, diagnose_answer
from perceptron_lab.insight.calculation.chain_rule import ChainRuleWorksheet
from perceptron_lab.insight.calculation.gradient_check import GradientCheck
from perceptron_lab.insight.calculation.legend import Legend
from perceptron_lab.insight.calculation.markup import generate_latex, generate_markdown
from perceptron_lab.insight.calculation.matrix_worksheet import MatrixWorksheet
from perceptron_lab.insight.calculation.neuron_graph import GraphWorksheet, NeuronGraph
from perceptron_lab.insight.calculation.notation import NOTATIONS
from perceptron_lab.insight.calculation.symbols import Symbols
from perceptron_lab.insight.calculation.update_worksheet import UpdateWorksheet
from perceptron_lab.insight.calculation.worksheet import MaskedWorksheet, Worksheet
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import N_, _

MODES = {
    "steps": N_("Steps"),
    "matrix": N_("Matrices"),
    "graph": N_("Computational graph"),
    "chain": N_("Chain rule"),
    "check": N_("Gradient check"),
    "legend": N_("Symbols"),
}
_WORKSHEETS: dict[str, Callable[[Symbols], Worksheet]] = {
    "matrix": MatrixWorksheet,
    "graph": GraphWorksheet,
    "check": GradientCheck,
    "legend": Legend,
}
_SHORT_TITLES = {"check": N_("Check"), "graph": N_("Graph")}
_TALL_HEIGHT, _NARROW_WIDTH, _WIDE_WIDTH, _CARD_HEIGHT = 280, 540, 720, 140
_MATRIX_TALL_HEIGHT, _MATRIX_CARD_HEIGHT = 400, 230
_MAX_SCALAR_PARAMETERS = 100  # A larger network opens in matrix form.


class Stepper(View):
    mode_changed = Signal()

    def __init__(self, document: Document, open_form: Callable[[], object]) -> None:
        super().__init__(document)
        self.step_indices = dict.fromkeys(MODES, 0)
        self.trace: Trace | None = None
        self.worksheet: Worksheet | None = None
        self.marks: dict[int, bool] = {}
        self._trace_cache, self._worksheet_cache = Memo[Trace](), Memo[Worksheet]()
        self._last_selection: tuple[Parameter | None, tuple[int, ...]] = None, ()
        self._highlight: Highlight | None = None
        self._is_mode_chosen = False  # Until then, the mode follows the network's size.
        self._question: Address | None = None  # The open question of a lesson.

        style = {"kind": "quiet", "height": 26}
        self.back = IconButton("left", _("Previous value"), partial(self.move_by, -1), kind="plain")
        self.next = IconButton("right", _("Next value"), partial(self.move_by, 1), kind="plain")
        self.counter = MenuButton("", self._fill_section_menu, tooltip=_("Jump to a part"), **style)
        self.mode = Dropdown(_("What to show"), translate_choices(MODES), **style)
        self.mode.show_value("steps")
        self.rows, self.apply = RowSelector(document), ApplyButton(document)
        self.more = MenuButton(_("More"), self._fill_more_menu, **style)
        self.new = IconButton("plus", _("New hand calculation"), open_form)
        self.answer, self.list, self.graph_card = AnswerField(document), StepList(), GraphCard()
        self.message = Label("", "muted", word_wrap=True)
        self.summary = Label("", "muted")
        self.summary.setFixedHeight(24)
        self.summary.setContentsMargins(0, 0, 4, 0)
        tooltip = _("The chain rule of the selected weight")
        self.chain = Button(_("Chain rule"), partial(self.show_mode, "chain"), tooltip=tooltip, kind="link", height=24)
        self.card = StepCard(wrap_layout(build_hbox(self.chain, self.summary, self.answer)))
        self.message.setContentsMargins(6, 6, 6, 6)
        navigation = (self.back, self.next, self.counter)
        controls = build_hbox(*navigation, self.mode, self.rows, None, self.new, self.more, self.apply, spacing=2)
        self.setLayout(build_vbox(controls, self.message, self.card, self.graph_card, self.list, spacing=3))

        self.mode.selected.connect(self.show_mode)
        self.rows.selected.connect(self.refresh_view)
        self.card.moved.connect(self.move_by)
        self.graph_card.moved.connect(self.move_by)
        self.list.selected.connect(self.go_to)
        self.answer.answered.connect(self._on_answered)
        self.apply.applied.connect(self.rows.select_rows)
        self.apply.applied.connect(self._on_applied)

    @property
    def step_index(self) -> int:
        return self.step_indices[self.mode.value]

    def reset_position(self) -> None:
        self.step_indices = dict.fromkeys(MODES, 0)
        self._last_selection = self.document.selection.link, self.document.selection.units
        self._set_mode("steps")
        self._is_mode_chosen, self._question, self._state_key = False, None, None
        self._refresh_if_changed()

    def _on_applied(self) -> None:
        if self.mode.value != "graph":  # A graph stays on its neuron, to show how the values changed.
            self.step_indices = dict.fromkeys(MODES, 0)
            self.show_mode("matrix" if self.mode.value == "matrix" else "steps")

    def _set_mode(self, mode: str) -> None:
        if mode != self.mode.value:
            self.mode.show_value(mode)
            self.mode_changed.emit()

    def show_mode(self, mode: str) -> None:
        if mode == "check" and self.mode.value == "steps" and self.trace:
            self._select_checked_parameter(self.trace)
        self._is_mode_chosen = True
        self._set_mode(mode)
        if mode == "graph":
            self._select_graph()
        self.refresh_view()

    def _select_checked_parameter(self, trace: Trace) -> None:
        """Move the gradient check to the parameter of the current step, if it has one."""
        if isinstance(parameter := self._get_address(trace).of, Parameter):
            self.step_indices["check"] = trace.offsets.tolist().index(trace.get_offset(parameter))

    def _select_graph(self) -> None:
        experiment, selection = self.document.experiment, self.document.selection
        unit_id, neurons = selection.get_active_unit(experiment), experiment.network.neurons
        indices = (index for index, unit in enumerate(neurons) if unit.id == unit_id)
        self.step_indices["graph"] = next(indices, self.step_indices["graph"])

    def follow_question(self, address: Address | None, is_open: bool) -> None:
        """Go to `address`. While `is_open`, hide its numbers and those of all later steps."""
        self._question = address if is_open else None
        if address is not None:
            self._is_mode_chosen = True
            self._last_selection = self.document.selection.link, self.document.selection.units
            self._set_mode("steps")
            with suppress(LabError):  # The refresh shows the error.
                self.step_indices["steps"] = self._get_trace().find_step_index(address) or 0
        self._state_key = None
        self._refresh_if_changed()

    def move_by(self, offset: int) -> None:
        self.go_to(self.step_index + offset)

    def go_to(self, index: int) -> None:
        self.step_indices[self.mode.value] = index
        self.refresh_view()

    def _on_answered(self, should_advance: bool) -> None:
        self.refresh_view()
        if should_advance and self.marks.get(self.step_index, True):
            self.move_by(1)

    # Refreshing

    def get_state_key(self) -> object:
        document = self.document
        selection = replace(document.selection, highlight=None)
        return document.is_training or (document.experiment, selection, document.options)

    def refresh_view(self) -> None:
        try:
            if self.document.is_training:
                raise LabError(_("Pause training to go through its next step, value by value."))
            if not self._is_mode_chosen:
                experiment = self.document.experiment
                is_large = len(experiment.network.parameters) > _MAX_SCALAR_PARAMETERS
                self._set_mode("matrix" if is_large and not experiment.current_answers else "steps")
            self.trace = self._get_trace()
            self._sync_selection(self.trace)
            self.worksheet = self._get_worksheet(self.trace)
            if not len(self.worksheet):
                raise LabError(_("The network has no weights yet. Link some neurons."))
        except LabError as error:
            self.trace = self.worksheet = None
            self.message.setText(str(error))
        self._update_controls()
        if self.trace is None or self.worksheet is None:
            self._set_highlight(None)
        else:
            self._show_worksheet(self.trace, self.worksheet)

    def _get_trace(self) -> Trace:
        experiment, rows = self.document.experiment, self.rows.resolve_rows()
        return self._trace_cache.get_or_compute((experiment, rows), lambda: Trace(experiment, rows))

    def _sync_selection(self, trace: Trace) -> None:
        """Jump to the chain rule of a newly selected link, or the weighted sum of a newly selected neuron."""
        selection, (link, units) = self.document.selection, self._last_selection
        self._last_selection = selection.link, selection.units
        if self._question or self._last_selection == (link, units):
            return
        if self.mode.value == "graph":
            if selection.link or selection.units:
                self._select_graph()
        elif selection.link and selection.link != link:
            self._is_mode_chosen, self.step_indices["chain"] = True, 0
            self._set_mode("chain")
        elif selection.units and self.mode.value == "matrix":
            worksheet = cast(MatrixWorksheet, self._get_worksheet(trace))
            self.step_indices["matrix"] = worksheet.find_layer_step(selection.units[-1])
        elif selection.units and selection.units != units:
            index = trace.find_index(Address("sum", selection.units[-1], self._get_address(trace).row))
            if index is not None:
                self._set_mode("steps")
                self.step_indices["steps"] = index

    def _get_address(self, trace: Trace) -> Address:
        return trace.get_address(min(max(self.step_indices["steps"], 0), len(trace) - 1))

    def _get_worksheet(self, trace: Trace) -> Worksheet:
        document, mode = self.document, self.mode.value
        symbols = Symbols(trace, document.notation, document.options.decimals)
        key = trace, mode, symbols.notation, symbols.decimals
        if self._question and mode != "legend":
            if mode != "steps":
                raise LabError(_("Answer the lesson's question first."))
            masked = partial(MaskedWorksheet, UpdateWorksheet(symbols), trace.find_step_index(self._question) or 0)
            return self._worksheet_cache.get_or_compute((key, self._question), masked)
        if mode == "chain" and len(trace.offsets):
            _kind, subject, address_row = self._get_address(trace)
            link = document.selection.link or subject
            if not isinstance(link, Parameter):
                link = trace.get_parameter(int(trace.offsets[-1]))
            if trace.find_index(Address("gradient", link)) is None:
                raise LabError(_("This weight does not learn, so it has no chain rule. Click another."))
            row_index = trace.rows[0] if address_row is None else address_row
            create_worksheet = partial(ChainRuleWorksheet, symbols, link, row_index)
            return self._worksheet_cache.get_or_compute((key, link, row_index), create_worksheet)
        return self._worksheet_cache.get_or_compute(key, partial(_WORKSHEETS.get(mode, UpdateWorksheet), symbols))

    def _show_worksheet(self, trace: Trace, worksheet: Worksheet) -> None:
        index = self.step_indices[self.mode.value] = min(max(self.step_index, 0), len(worksheet) - 1)
        self._update_counter()
        self.back.setEnabled(index > 0)
        self.next.setEnabled(index < len(worksheet) - 1)
        self.apply.rows, self.marks = trace.rows, {}
        if self.mode.value == "steps" and not self._question:
            self.answer.show_answer(trace, index)
            self.marks = user_answers.grade_answers(trace, self.answer.answers)
        self.summary.setText(worksheet.format_summary() if isinstance(worksheet, GradientCheck) else "")
        self.card.show_step(worksheet, index, self._get_feedback())
        first_wrong = self._find_first_wrong()  # Later errors may be propagated from this one.
        marks = {i: is_correct for i, is_correct in self.marks.items() if is_correct or i == first_wrong}
        listed = worksheet.outline if isinstance(worksheet, MatrixWorksheet) else worksheet
        self.list.show_worksheet(listed, index, marks)
        if isinstance(worksheet, GraphWorksheet):
            link, symbols = self.document.selection.link, worksheet.symbols
            build_graph = partial(NeuronGraph, symbols, worksheet.unit_ids[index], trace.rows[0], pinned_link=link)
            note = _("The perceptron rule leaves the slope out.") if trace.settings.is_perceptron else ""
            self.graph_card.show_graph(build_graph, symbols.decimals, note)
        if step := self.card.step:
            dropped = self._get_dropped_units(trace)
            highlight = Highlight(frozenset(step.units), frozenset(step.links), step.direction, step.labels, dropped)
            self._set_highlight(highlight if step.units else None)

    def _get_dropped_units(self, trace: Trace) -> frozenset[int]:
        """Return the units dropped for the current step's row. A step that covers a whole batch has no single mask."""
        row = self._get_address(trace).row
        has_row = self.mode.value == "chain" or (self.mode.value == "steps" and row is not None)
        return trace.get_dropped_units(row) if has_row or len(trace.rows) == 1 else frozenset()

    def _update_counter(self) -> None:
        total = len(self.worksheet or ())
        shows_total = self.width() >= _NARROW_WIDTH or total < 100
        self.counter.set_label(f"{self.step_index + 1:,} / {total:,}" if shows_total else f"{self.step_index + 1:,}")

    def _find_first_wrong(self) -> int | None:
        return next((index for index, is_correct in self.marks.items() if not is_correct), None)

    def _get_feedback(self) -> tuple[str, str] | None:
        first_wrong = self._find_first_wrong()
        if first_wrong == self.step_index and self.trace:
            address = self.trace.get_address(self.step_index)
            expected = self.trace.get_expected_answer(address)
            if decimals := user_answers.suggest_decimals(self.answer.answers[address], expected):
                return _("Too few decimals to check. Give {count}.").format(count=decimals), "bad"
            if cause := diagnose_answer(self.trace, address, self.answer.answers[address]):
                return _(CAUSES[cause]), "bad"
            return _("Yours is the first value that differs."), "bad"
        if first_wrong is not None and first_wrong < self.step_index:
            return _("Your values first differ at step {n}.").format(n=first_wrong + 1), "bad"
        if not self.marks.get(self.step_index):
            return None
        can_advance = self.answer.hasFocus() and self.next.isEnabled()
        return _("Yours agrees. Enter goes on.") if can_advance else _("Yours agrees."), "good"

    def _set_highlight(self, highlight: Highlight | None) -> None:
        highlight = highlight if self.isVisible() else None
        if highlight or self._highlight == self.document.selection.highlight:  # Keep another view's highlight.
            self._highlight = highlight
            self.document.update_selection(highlight=highlight)

    def hideEvent(self, event: QHideEvent) -> None:
        self._state_key = None
        self._set_highlight(None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_controls()
        self._update_counter()

    def _update_controls(self) -> None:
        has_worksheet, is_legend = self.worksheet is not None, self.mode.value == "legend"
        is_graph, is_matrix = self.mode.value == "graph", self.mode.value == "matrix"
        is_tall = self.height() >= (_MATRIX_TALL_HEIGHT if is_matrix else _TALL_HEIGHT)
        for control in (self.back, self.next, self.counter):
            control.setVisible(has_worksheet and not is_legend)
        self.message.setVisible(not has_worksheet)
        self.rows.setVisible(not (self.document.is_training or is_legend) and len(self.document.experiment.data) > 1)
        self.apply.setVisible(has_worksheet)
        self.answer.setVisible(self.mode.value == "steps" and not self._question)
        self.chain.setVisible(self.document.selection.link is not None and self.mode.value != "chain")
        self.card.setVisible(has_worksheet and not (is_legend or is_graph))
        card_height = _MATRIX_CARD_HEIGHT if is_matrix else _CARD_HEIGHT
        self.card.setMaximumHeight(card_height if is_tall else _MATRIX_TALL_HEIGHT)
        self.card.setMinimumHeight(card_height if is_tall and is_matrix else 0)
        self.graph_card.setVisible(has_worksheet and is_graph)
        self.list.setVisible(has_worksheet and not is_graph and (is_tall or is_legend))
        is_compact = self.width() < (_WIDE_WIDTH if is_graph else _NARROW_WIDTH)
        short_title = _SHORT_TITLES.get(self.mode.value) if is_compact else None
        self.mode.show_value(self.mode.value, short_title and _(short_title))
        short_label = _("New") if self.width() >= _NARROW_WIDTH else ""
        self.new.set_label(_("New hand calculation") if self.width() >= _WIDE_WIDTH else short_label)
        self.new.setVisible(self.width() >= _NARROW_WIDTH or self.rows.isHidden())

    # Menus

    def _fill_section_menu(self, menu: QMenu) -> None:
        add_menu_item(menu, _("Start"), partial(self.go_to, 0))
        if self.trace and self.mode.value == "steps":
            for text, index in self.trace.get_section_starts(self._get_address(self.trace).row).items():
                add_menu_item(menu, text, partial(self.go_to, index))
            if (first_wrong := self._find_first_wrong()) is not None:
                add_menu_item(menu, _("Your first value that differs"), partial(self.go_to, first_wrong))
        if isinstance(self.worksheet, MatrixWorksheet):
            for text, index in self.worksheet.section_starts.items():
                add_menu_item(menu, text, partial(self.go_to, index))
        add_menu_item(menu, _("End"), partial(self.go_to, len(self.worksheet or ())))

    def _fill_more_menu(self, menu: QMenu) -> None:
        document, options = self.document, self.document.options
        for key, notation in NOTATIONS.items():
            add_menu_item(menu, _(notation.title), partial(document.set_options, notation=key), key == options.notation)
        menu.addSeparator()
        decimals = menu.addMenu(_("Decimals"))
        for count in range(1, 13):
            select = partial(document.set_options, decimals=count)
            add_menu_item(decimals, str(count), select, count == options.decimals)
        if (worksheet := self.worksheet) is not None and not (self._question or self.mode.value == "graph"):
            add_menu_item(menu, _("Copy as Markdown"), partial(self._copy_worksheet, generate_markdown, worksheet))
            add_menu_item(menu, _("Copy as LaTeX"), partial(self._copy_worksheet, generate_latex, worksheet))
        add_menu_item(menu, _("New hand calculation"), self.new.click)
        if self.marks:
            add_menu_item(menu, _("Clear my values"), self.answer.clear_answers)

    def _copy_worksheet(self, write: Callable[[Worksheet], Iterator[str]], worksheet: Worksheet) -> None:
        worksheets = [worksheet]
        if isinstance(worksheet, Legend):  # Append the legend to the calculation that it explains.
            worksheets.insert(0, UpdateWorksheet(worksheet.symbols))
        copy_chunks(chain.from_iterable(map(write, worksheets)), self.more)
