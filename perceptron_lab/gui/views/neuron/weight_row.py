import math

from PySide6.QtCore import QEvent
from PySide6.QtGui import QEnterEvent
from PySide6.QtWidgets import QWidget

from perceptron_lab.experiment.edits import on_network
from perceptron_lab.experiment.temporary_freeze import TemporaryFreeze
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.widgets.buttons import IconButton
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox
from perceptron_lab.gui.widgets.number_field import NumberField
from perceptron_lab.gui.widgets.slider import Slider
from perceptron_lab.network.edits import set_frozen, set_values
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _


def compute_range_limit(magnitude: float) -> float:
    """Return the smallest of 2, 5, 10, 20, 50, … that is greater than `magnitude`."""
    power = 10.0 ** math.floor(math.log10(min(max(magnitude, 1.0), 1e300)))
    return next((power * step for step in (2, 5) if power * step > magnitude), 10 * power)


class WeightRow(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.parameter = Parameter(None, 0)
        self._decimals, self._sign = 2, 1
        self._freeze: TemporaryFreeze | None = None
        self._is_dragged = False
        self._state_key: object = None
        self._ticks = 0
        self.label, self.slider, self.field = Label(), Slider(is_signed=True), NumberField(width=72)
        self.lock_button = IconButton("lock", _("Freeze this value"), self._toggle_frozen, height=20)
        self.lock_button.setCheckable(True)
        policy = self.lock_button.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self.lock_button.setSizePolicy(policy)
        self.setLayout(build_hbox(self.label, Stretch(self.slider), self.field, self.lock_button, spacing=2))
        self.slider.sliderPressed.connect(self._on_drag_started)
        self.slider.sliderReleased.connect(self._on_drag_ended)
        self.slider.canceled.connect(document.cancel_gesture)
        self.slider.moved.connect(self._on_slider_moved)
        self.slider.setSingleStep(5)
        self.slider.setPageStep(50)
        self.field.entered.connect(self._apply_value)
        document.changed.connect(self._on_document_changed)

    def set_parameter(self, parameter: Parameter, name: str, value: float, limit: float) -> None:
        is_threshold = parameter.source is None and self._document.options.shows_thresholds
        self._sign = -1 if is_threshold else 1
        value *= self._sign
        is_selected = parameter == self._document.selection.link
        is_frozen = self._document.experiment.network.is_frozen(parameter)
        self.lock_button.setChecked(is_frozen)
        error = self._document.permissions.check_value_edit(parameter)
        state_key = parameter, name, value, limit, is_selected, is_frozen, error, self.slider.isSliderDown()
        if state_key == self._state_key and self.slider.value() == self._ticks:
            return
        if (parameter, name) != (self.parameter, self.slider.accessibleName()):
            self.field.clearFocus()  # Commit pending input to the previous parameter.
            self.parameter = parameter
            self.label.setText(name)
            self.slider.setAccessibleName(name)
            self.field.setAccessibleName(name)
        if not self.slider.isSliderDown():
            self._decimals = 2 - math.floor(math.log10(limit / 2))
            ticks = round(limit * 10.0**self._decimals)
            self.slider.setRange(-ticks, ticks)
            self.slider.show_value(round(min(max(value, -limit), limit) * 10.0**self._decimals))
        self.field.show_value(value)
        set_disabled_reason(error, self.slider, self.field, self.lock_button)
        self.label.set_color_role("accent" if is_selected else "text")
        self._state_key, self._ticks = state_key, self.slider.value()
        self._update_lock_button(self.underMouse() or self.lock_button.hasFocus())

    def _update_lock_button(self, is_active: bool) -> None:
        self.lock_button.setVisible(self.lock_button.isChecked() or (is_active and self.lock_button.isEnabled()))

    def enterEvent(self, event: QEnterEvent) -> None:
        self._update_lock_button(True)

    def leaveEvent(self, event: QEvent) -> None:
        self._update_lock_button(False)

    def _toggle_frozen(self) -> None:
        is_frozen = self.lock_button.isChecked()
        label = _("Freeze") if is_frozen else _("Unfreeze")
        self._document.apply_edit(on_network(set_frozen, [self.parameter], is_frozen), label)

    @property
    def _undo_label(self) -> str:
        if self.parameter.source is not None:
            return _("Change weight")
        return _("Change bias") if self._sign > 0 else _("Change threshold")

    def _on_drag_started(self) -> None:
        self._document.begin_gesture(self._undo_label)
        self._is_dragged = True
        # Freeze the parameter during the drag, so that training updates only the others.
        if self._document.is_training and not self._document.experiment.network.is_frozen(self.parameter):
            self._freeze = TemporaryFreeze(self.parameter, self._document.experiment.history.checkpoints)
            self._document.apply_edit(self._freeze.apply_to, self._undo_label)

    def _on_document_changed(self) -> None:
        """Unfreeze when training pauses: Undo then ends the gesture, which would record the freeze."""
        if self._freeze and not self._document.is_training:
            self._release_freeze()
        if self._is_dragged and not self._document.is_changing:
            self.slider.setSliderDown(False)

    def _on_drag_ended(self) -> None:
        self._is_dragged = False
        self._release_freeze()
        self._document.end_gesture()

    def _release_freeze(self) -> None:
        freeze, self._freeze = self._freeze, None
        network = self._document.experiment.network
        if freeze and network.find_parameter(freeze.parameter) and network.is_frozen(freeze.parameter):
            self._document.apply_edit(freeze.release_from, self._undo_label)

    def _on_slider_moved(self, ticks: int) -> None:
        self._apply_value(float(f"{ticks}e{-self._decimals}"))  # Parsing gives exactly the displayed decimal.

    def _apply_value(self, value: float) -> None:
        self._document.apply_edit(on_network(set_values, {self.parameter: self._sign * value + 0.0}), self._undo_label)
