"""Controls for data with over two inputs: a projection, or a slice's axes and fixed values."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from perceptron_lab.gui.core.commands import VIEW, Command, create_toggle_command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.widgets.buttons import Button, Dropdown, MenuButton, add_menu_item, escape_mnemonics
from perceptron_lab.gui.widgets.labels import Caption, Label
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, create_grid, wrap_layout
from perceptron_lab.gui.widgets.number_field import NumberField
from perceptron_lab.gui.widgets.slider import Slider
from perceptron_lab.insight.geometry.input_slice import (
    build_slice,
    find_one_hot_groups,
    get_column_statistics,
    rank_columns,
    round_to_step,
)
from perceptron_lab.insight.geometry.projection import AXIS_NAMES, Projection, can_project
from perceptron_lab.translation import _

_SLOT_COUNT, _MAX_MENU_LENGTH, _SLIDER_STEPS = 4, 24, 200


def populate_menu(
    menu: QMenu, names: Sequence[tuple[int, str]], checked: int, on_select: Callable[[int], None]
) -> None:
    """Add (index, name) pairs to `menu`, grouping a long list into submenus."""
    if len(names) <= _MAX_MENU_LENGTH:
        for index, name in names:
            add_menu_item(menu, name, partial(on_select, index), index == checked)
        return
    size = -(-len(names) // _MAX_MENU_LENGTH)
    for start in range(0, len(names), max(size, _MAX_MENU_LENGTH // 2)):
        group = names[start : start + max(size, _MAX_MENU_LENGTH // 2)]
        populate_menu(menu.addMenu(escape_mnemonics(f"{group[0][1]} … {group[-1][1]}")), group, checked, on_select)


def fix_inputs(document: Document, values: dict[int, float]) -> None:
    document.set_options(fixed_inputs=tuple({**dict(document.options.fixed_inputs), **values}.items()))
    _project_probe(document)


def _project_probe(document: Document) -> None:
    """Project the selected point onto the current slice."""
    if (point := document.selection.point) is not None:
        projected = document.input_slice.to_points(np.array([point]))
        document.update_selection(point=tuple(document.input_slice.to_rows(projected)[0].tolist()))


def _get_fixed_columns(document: Document) -> dict[int, str]:
    """Map non-axis columns to names, most informative first. A one-hot group counts once."""
    data, axes = document.experiment.data, document.input_slice.axes
    groups, columns = find_one_hot_groups(data), dict[range, tuple[int, str]]()
    for index in rank_columns(data):
        name, group = groups.get(index, (data.input_names[index], range(index, index + 1)))
        if index not in axes:
            columns.setdefault(group, (index, name))
    return dict(columns.values())


class FixedInputControl(QWidget):
    """A slider or category menu for one fixed input. Its name button selects another input."""

    def __init__(self, document: Document, populate: Callable[[FixedInputControl, QMenu], None]) -> None:
        super().__init__()
        self.document, self.column = document, 0
        self.name = MenuButton("", partial(populate, self), kind="quiet", height=24)
        self.name.setMaximumWidth(110)
        self.slider, self.field = Slider(), NumberField(width=54)
        self.category = MenuButton("", self._populate_categories, height=24)
        self.category.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.slider.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.slider.setMinimumWidth(40)
        self.slider.moved.connect(self._on_slider_moved)
        self.field.entered.connect(self._fix_value)
        self.setLayout(build_hbox(self.name, Stretch(self.slider), self.field, Stretch(self.category), spacing=0))

    @property
    def _slider_scale(self) -> tuple[float, float]:
        """The slider's minimum value and step size."""
        low, high, _mean = get_column_statistics(self.document.experiment.data)
        return float(low[self.column]), float(high[self.column] - low[self.column] or 1) / self.slider.maximum()

    @property
    def _categories(self) -> dict[int, str]:
        """Category names by column index, excluding axes. Empty for a numeric column."""
        data, axes = self.document.experiment.data, self.document.input_slice.axes
        name, group = find_one_hot_groups(data).get(self.column, ("", range(0)))
        return {i: data.input_names[i].removeprefix(name + "=") for i in group if i not in axes}

    @property
    def _fixed_category(self) -> int:
        return max(self._categories, key=self.document.input_slice.fixed_values.__getitem__)

    def _populate_categories(self, menu: QMenu) -> None:
        populate_menu(menu, list(self._categories.items()), self._fixed_category, self._fix_category)

    def _fix_category(self, index: int) -> None:
        _name, group = find_one_hot_groups(self.document.experiment.data)[index]
        fix_inputs(self.document, {i: float(i == index) for i in group})

    def show_column(self, index: int, name: str) -> None:
        data, value = self.document.experiment.data, self.document.input_slice.fixed_values[index]
        self.column = index
        self.name.set_label(name)
        if categories := self._categories:
            self.category.set_label(categories[self._fixed_category])
        for control in (self.slider, self.field, self.category):
            control.setAccessibleName(name)
            control.setVisible(bool(categories) == (control is self.category))
        self.slider.setRange(0, 1 if data.is_truth_table else _SLIDER_STEPS)
        low, step = self._slider_scale
        self.slider.show_value(round(min(max((value - low) / step, 0), _SLIDER_STEPS)))
        self.field.show_value(value)

    def _on_slider_moved(self, position: int) -> None:
        low, step = self._slider_scale
        self._fix_value(round_to_step(low + position * step, step))

    def _fix_value(self, value: float) -> None:
        fix_inputs(self.document, {self.column: value})


class SliceControls(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.axes = [
            MenuButton("", partial(self._populate_axis_menu, k), tooltip=tip, height=24)
            for k, tip in enumerate((_("The input across"), _("The input up")))
        ]
        self.row_button = Button(_("Through the row"), self._slice_through_row, kind="link", height=24)
        self.reset_button = Button(_("Reset"), self._reset_slice, kind="link", height=24)
        self.slots = [FixedInputControl(document, self._populate_slot_menu) for _slot in range(_SLOT_COUNT)]
        self._slot_columns: list[int] = []
        self._names: tuple[str, ...] = ()
        self._row: int | None = None
        sliders = create_grid(8, 1)
        for i, slot in enumerate(self.slots):
            sliders.addWidget(slot, *divmod(i, 2))
            sliders.setColumnStretch(i % 2, 1)
        self.mode = Dropdown(
            _("How the inputs map to the plane"), {True: _("Projection"), False: _("Slice")}, height=24
        )
        self.mode.selected.connect(self._set_mode)
        self.axis_summary = Caption()
        controls = self.axes[0], Label("×", "muted"), self.axes[1], None, self.row_button, self.reset_button
        self._axis_row, self._sliders = wrap_layout(build_hbox(*controls, spacing=4)), wrap_layout(sliders)
        sliders.setContentsMargins(0, 0, 0, 0)
        header = build_hbox(3, self.mode, Stretch(self._axis_row), Stretch(self.axis_summary), spacing=4)
        self.setLayout(build_vbox(header, self._sliders, spacing=2, margins=(0, 2, 0, 0)))

    def create_commands(self) -> list[Command]:
        return [create_toggle_command(self.document, "shows_test_rows", VIEW, _("Test points"))]

    def is_applicable(self) -> bool:
        return len(self.document.experiment.data.input_names) > 2

    def get_state_key(self) -> object:
        document = self.document
        return document.experiment.data, document.input_slice, document.options.fixed_inputs, document.selection.row

    def refresh_view(self) -> None:
        if not self.is_applicable():
            return
        document, data = self.document, self.document.experiment.data
        self.mode.setVisible(can_project(data))
        self.mode.show_value(document.shows_projection)
        for widget in (self._axis_row, self._sliders, self.axis_summary):
            widget.setVisible(document.shows_projection == (widget is self.axis_summary))
        if isinstance(projection := document.input_slice, Projection):
            names = (data.input_names[index] for index in abs(projection.correlations).argmax(axis=1))
            template = _("{axis} follows {column}")
            parts = (template.format(axis=axis, column=name) for axis, name in zip(AXIS_NAMES, names, strict=True))
            self.axis_summary.show_text(", ".join(parts))
            return
        if self._row != document.selection.row:
            self._row = document.selection.row
            if data.is_truth_table:  # Otherwise a row outside the slice would be invisible.
                self._slice_through_row()
        if self._names != data.input_names:
            self._names, self._slot_columns = data.input_names, []
        input_slice = document.input_slice
        for button, axis in zip(self.axes, input_slice.axes, strict=True):
            button.set_label(data.input_names[axis])
        others = _get_fixed_columns(document)
        kept = [index for index in self._slot_columns if index in others]
        self._slot_columns = list(dict.fromkeys([*kept, *others]))[:_SLOT_COUNT]
        for i, slot in enumerate(self.slots):
            slot.setVisible(i < len(self._slot_columns))
            if i < len(self._slot_columns):
                slot.show_column(self._slot_columns[i], others[self._slot_columns[i]])
        self.row_button.setVisible(self._row is not None and not data.is_truth_table)
        self.reset_button.setVisible(bool(document.options.fixed_inputs) and not data.is_truth_table)

    def _set_mode(self, is_projection: bool) -> None:
        if is_projection != self.document.shows_projection:
            axes = () if is_projection else build_slice(self.document.experiment.data).axes
            self.document.set_options(axes=axes, fixed_inputs=())
            _project_probe(self.document)

    def _populate_axis_menu(self, k: int, menu: QMenu) -> None:
        names = list(enumerate(self.document.experiment.data.input_names))
        populate_menu(menu, names, self.document.input_slice.axes[k], partial(self._set_axis, k))

    def _set_axis(self, k: int, index: int) -> None:
        self.document.set_options(axes=tuple(assign_or_swap(self.document.input_slice.axes, k, index)))
        _project_probe(self.document)

    def _populate_slot_menu(self, slot: FixedInputControl, menu: QMenu) -> None:
        fixed = sorted(_get_fixed_columns(self.document).items())
        populate_menu(menu, fixed, slot.column, partial(self._set_slot, self.slots.index(slot)))

    def _set_slot(self, k: int, index: int) -> None:
        self._slot_columns = assign_or_swap(self._slot_columns, k, index)
        self.refresh_view()

    def _slice_through_row(self) -> None:
        if (index := self.document.selection.row) is not None:
            values = self.document.experiment.data.inputs[index].tolist()
            fix_inputs(self.document, {i: value for i, value in enumerate(values) if not math.isnan(value)})

    def _reset_slice(self) -> None:
        self.document.set_options(fixed_inputs=())
        _project_probe(self.document)


def assign_or_swap(items: Sequence[int], index: int, value: int) -> list[int]:
    """Return `items` with `value` at `index`, swapping if `value` is already present."""
    return [value if i == index else items[index] if item == value else item for i, item in enumerate(items)]
