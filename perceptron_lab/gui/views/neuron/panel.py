from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from perceptron_lab.experiment.edits import on_network
from perceptron_lab.gui.base import theme
from perceptron_lab.gui.base.painting import CENTER, measure_text
from perceptron_lab.gui.core.commands import VIEW, Command, create_toggle_command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.neuron.activation_plot import ActivationPlot, NeuronResponse
from perceptron_lab.gui.views.neuron.formula import FormulaLabel
from perceptron_lab.gui.views.neuron.weight_row import WeightRow, compute_range_limit
from perceptron_lab.gui.widgets.buttons import Dropdown, IconButton
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import (
    Stretch,
    build_hbox,
    build_scroll_area,
    build_vbox,
    create_grid,
    wrap_layout,
)
from perceptron_lab.insight.diagnostics.gates import identify_gates
from perceptron_lab.insight.geometry.heatmaps import get_values_key
from perceptron_lab.network.activations import get_activation_choices
from perceptron_lab.network.edits import find_frozen_neurons, freeze_neurons, set_activation, update_units
from perceptron_lab.network.layer import Parameter
from perceptron_lab.numerals import format_significant, format_subscript
from perceptron_lab.translation import _

LINKS_PER_PAGE = 20
_ROW_HEIGHT = 28
_CONTROLS_WIDTH = 200  # Minimum for the slider, number field and lock button.
_MIN_WIDTH_FOR_PLOT = 440


class NeuronPanel(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.formula, self.substitution, self.plot = FormulaLabel(), FormulaLabel((13, 12, 11)), ActivationPlot()
        self.activation = Dropdown(_("Activation"), {})
        self.activation.selected.connect(self._set_activation)
        self.form = Dropdown(_("Bias form or threshold form"), {})
        self.form.selected.connect(lambda shows: document.set_options(shows_thresholds=shows))
        self.freeze_button = IconButton(
            "lock", _("Freeze: training leaves this neuron alone"), self._toggle_frozen, kind="plain"
        )
        self.mute_button = IconButton("mute", _("Mute: this neuron gives 0"), self._toggle_muted, kind="plain")
        self.freeze_button.setCheckable(True)
        self.mute_button.setCheckable(True)
        self.rows: list[WeightRow] = []
        self._grid = create_grid(8, 2)
        self._page_label = Label(color_role="muted")
        back = IconButton("left", _("Earlier weights"), lambda: self._move_page(-1), kind="plain", height=24)
        forward = IconButton("right", _("Later weights"), lambda: self._move_page(1), kind="plain", height=24)
        self._pager = wrap_layout(build_hbox(back, self._page_label, forward, None))
        self._scroll = build_scroll_area(build_vbox(self._pager, self._grid, None, spacing=2, margins=(0, 0, 2, 0)))
        self._pager.setFixedHeight(_ROW_HEIGHT - 2)
        self._scroll.verticalScrollBar().setSingleStep(_ROW_HEIGHT)
        tools = self.activation, self.form, self.mute_button, self.freeze_button
        header = build_hbox(Stretch(self.formula), *tools, spacing=4)
        self._footer = create_grid(8, 2)  # Holds the bias while the weights scroll.
        self.scroll_hint = Label(_("Scroll for more weights"), "muted")
        self.scroll_hint.setAlignment(CENTER)
        self.scroll_hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._footer.addWidget(self.scroll_hint, 0, 1)
        self._footer.setColumnStretch(0, 1)
        self._footer.setContentsMargins(0, 0, 10, 0)
        sliders = build_vbox(Stretch(self._scroll, 1000), self._footer, None, spacing=2)
        content = build_hbox(Stretch(sliders), build_vbox(Stretch(self.plot, 1000), None, spacing=0), spacing=2)
        self._body = wrap_layout(build_vbox(header, self.substitution, Stretch(content), spacing=3))
        self.message = Label(color_role="muted", word_wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(build_vbox(self._body, self.message, margins=(4, 0, 0, 0)))
        self._unit_id: int | None = None
        self._link: Parameter | None = None
        self._page, self._slider_limit = 0, 0.0
        self._layout_key: object = None
        document.opened.connect(self._reset_view)
        document.score_cache.worker.idle.connect(self._preload_rows)

    def _preload_rows(self) -> None:
        """Create a page of hidden rows while a large example loads, so that its first frame has less to do."""
        while len(self.rows) <= LINKS_PER_PAGE:
            self.rows.append(row := WeightRow(self.document))
            row.hide()
            self._grid.addWidget(row, 0, 0)
            row.ensurePolished()

    def _reset_view(self) -> None:
        self._page, self._slider_limit = 0, 0.0
        if self.isVisible():
            self.refresh_view()

    def create_commands(self) -> list[Command]:
        return [create_toggle_command(self.document, "shows_thresholds", VIEW, _("Thresholds in place of biases"))]

    def get_row(self, parameter: Parameter) -> WeightRow:
        return next(widget for widget in self.rows if widget.parameter == parameter and not widget.isHidden())

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.isVisible():
            self.refresh_view()

    def get_state_key(self) -> object:
        document = self.document
        state = document.options, document.is_changing, document.permissions, document.experiment.settings
        return get_values_key(document.experiment), document.selection, state

    def refresh_view(self) -> None:
        experiment, unit_id = self.document.experiment, self.document.active_unit
        parameters = [] if unit_id is None else experiment.network.get_parameters(unit_id)
        self._body.setVisible(bool(parameters))
        self.message.setVisible(not parameters)
        if unit_id is None:
            self.message.setText(_("Click a neuron to see its numbers."))
        elif not parameters:
            text = _("{name} is an input: it passes the data on as it is. Click a neuron to see its weights.")
            self.message.setText(text.format(name=experiment.names[unit_id]))
        else:
            network = experiment.network
            unit, is_output = network.get_unit(unit_id), network.locations[unit_id][0] == len(network.layers)
            self._refresh_formula(parameters)
            self.activation.choices = get_activation_choices(is_output and len(network.outputs) > 1)
            self.activation.show_value(unit.activation)
            self.freeze_button.setChecked(unit_id in find_frozen_neurons(network))
            self.mute_button.setChecked(unit.muted)
            permissions = self.document.permissions
            self.mute_button.setVisible(not (is_output or permissions.check_locks("wiring")))
            is_locked = permissions.is_lesson and all(permissions.check_value_edit(p) for p in parameters)
            self.freeze_button.setVisible(not is_locked)
            set_disabled_reason(permissions.check_activation_edit([unit_id]), self.activation)
            self._refresh_substitution(parameters)
            self._refresh_rows(parameters)
            if not self.plot.isHidden():
                self._refresh_plot(parameters[-1])

    def _refresh_formula(self, parameters: list[Parameter]) -> None:
        experiment, notation = self.document.experiment, self.document.notation
        unit_id, as_threshold = parameters[-1].target, self.document.options.shows_thresholds
        gate = identify_gates(experiment).get(unit_id)
        note = _("acts as {gate}").format(gate=gate) if gate else ""
        if experiment.network.get_unit(unit_id).muted:
            note = _("muted: gives 0")
        self.formula.set_unit(experiment, parameters, as_threshold, note)
        self.form.choices = {
            False: _("bias {symbol}").format(symbol=notation.bias),
            True: _("threshold {symbol}").format(symbol=notation.threshold),
        }
        self.form.show_value(as_threshold, notation.threshold if as_threshold else notation.bias)

    def _refresh_substitution(self, parameters: list[Parameter]) -> None:
        experiment, x = self.document.experiment, self.document.selection.encode_inputs(self.document.experiment)
        as_threshold, sum_name = self.document.options.shows_thresholds, self.document.notation.sum
        self.substitution.setVisible(x is not None and self.height() >= 50 + 3 * _ROW_HEIGHT)
        if x is not None and not self.substitution.isHidden():
            self.substitution.set_substitution(experiment, parameters, x, as_threshold, sum_name)

    def _refresh_plot(self, bias: Parameter) -> None:
        experiment, x = self.document.experiment, self.document.selection.encode_inputs(self.document.experiment)
        as_threshold, sum_name = self.document.options.shows_thresholds, self.document.notation.sum
        threshold = -experiment.network.get_value(bias) if as_threshold else 0
        response, caption = NeuronResponse.from_experiment(experiment, bias.target, x, threshold), ""
        if response.selected:
            a, z = response.selected
            symbol = "Σ" if as_threshold else sum_name
            caption = f"{symbol} = {format_significant(a + threshold)} → {format_significant(z)}"
        self.plot.set_response(response, caption)

    def _refresh_rows(self, parameters: list[Parameter]) -> None:
        experiment, (*links, bias), link = self.document.experiment, parameters, self.document.selection.link
        if bias.target != self._unit_id:
            self._unit_id, self._page, self._slider_limit = bias.target, 0, 0.0
        has_new_link, self._link = link != self._link and link in links, link
        if link and has_new_link:
            self._page = links.index(link) // LINKS_PER_PAGE
        self._page %= max(1, -(-len(links) // LINKS_PER_PAGE))
        first = self._page * LINKS_PER_PAGE
        visible = [*links[first : first + LINKS_PER_PAGE], bias]
        self._pager.setVisible(len(links) > LINKS_PER_PAGE)
        template = _("Weights {first} to {last} of {count}")
        self._page_label.setText(template.format(first=first + 1, last=first + len(visible) - 1, count=len(links)))

        template = _("{weight} from {source}")
        names = [
            self.form.choices[self.form.value]
            if item.source is None
            else template.format(weight="w" + format_subscript(number), source=experiment.names[item.source])
            for number, item in enumerate(visible, start=first + 1)
        ]
        self._lay_out_rows(names)
        values = [experiment.network.get_value(item) for item in visible]
        # The slider range grows immediately, but shrinks only when over 3 times too wide.
        limit = compute_range_limit(max(map(abs, values)))
        if not limit <= self._slider_limit <= 3 * limit and not any(item.slider.isSliderDown() for item in self.rows):
            self._slider_limit = limit
        for item, parameter, name, value in zip(self.rows, visible, names, values, strict=False):
            item.set_parameter(parameter, name, value, self._slider_limit or limit)
        if link and has_new_link:
            self._scroll.ensureWidgetVisible(self.get_row(link), 0, 0)

    def _lay_out_rows(self, names: list[str]) -> None:
        """Lay out a row for each of `names` in the fewest columns; drop the plot, then columns, if too narrow."""
        height = self.height() - (27 if self.substitution.isHidden() else 50)
        if (names, self.size(), height) == self._layout_key:
            return
        self._layout_key = names, self.size(), height
        label_width = min(130, round(max(measure_text(name, theme.get_font()) for name in names)) + 2)
        plot_width = round(min(self.width() * 0.3, max(124, self.height() * 0.95)))
        max_rows = max(3, height // _ROW_HEIGHT) - (not self._pager.isHidden())
        needed_columns = -(-len(names) // max_rows)
        without_plot, with_plot = (
            max(1, min(needed_columns, width // (label_width + _CONTROLS_WIDTH)))
            for width in (self.width() - 12, self.width() - 12 - plot_width)
        )
        has_plot = self.width() >= _MIN_WIDTH_FOR_PLOT and (with_plot > 1 or without_plot == 1)
        self.plot.setVisible(has_plot)
        self.plot.setFixedWidth(plot_width)
        self.plot.setMaximumHeight(plot_width)
        column_count = with_plot if has_plot else without_plot
        scrolls = column_count < needed_columns
        grid_count = len(names) - scrolls
        row_count = -(-grid_count // column_count)
        visible_rows = max(1, height // _ROW_HEIGHT - scrolls)
        self._scroll.setMaximumHeight(visible_rows * _ROW_HEIGHT - 2)  # Avoids partly visible rows.
        while len(self.rows) < len(names):
            self.rows.append(WeightRow(self.document))
        for i, widget in enumerate(self.rows):
            self._grid.removeWidget(widget)
            self._footer.removeWidget(widget)
            if i < grid_count:  # Row-major order when scrolling keeps the visible weights consecutive.
                self._grid.addWidget(widget, *(divmod(i, column_count) if scrolls else (i % row_count, i // row_count)))
            elif i < len(names):
                self._footer.addWidget(widget, 0, 0)
            widget.label.setFixedWidth(label_width)
            widget.setVisible(i < len(names))
        self.scroll_hint.setVisible(scrolls and column_count > 1 and row_count > visible_rows)
        self._footer.setColumnStretch(1, column_count - 1)  # The bias is as wide as a column.

    def _move_page(self, offset: int) -> None:
        self._page += offset
        self.refresh_view()

    def _toggle_frozen(self) -> None:
        is_frozen = self.freeze_button.isChecked()
        label = _("Freeze") if is_frozen else _("Unfreeze")
        self.document.apply_edit(on_network(freeze_neurons, [self._unit_id], is_frozen), label)

    def _toggle_muted(self) -> None:
        is_muted = self.mute_button.isChecked()
        label = _("Mute") if is_muted else _("Unmute")
        self.document.apply_edit(on_network(update_units, [self._unit_id], muted=is_muted), label)

    def _set_activation(self, name: str) -> None:
        self.document.apply_edit(on_network(set_activation, [self._unit_id], name), _("Change activation"))
