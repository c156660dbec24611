"""The controls that define a sweep."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from perceptron_lab.experiment.sweeps.factors import FACTORS
from perceptron_lab.experiment.sweeps.sweep import DEFAULT_SEED_COUNT, MAX_SEEDS
from perceptron_lab.gui.widgets.buttons import Dropdown, StatefulDropdown, Switch
from perceptron_lab.gui.widgets.labels import format_tooltip
from perceptron_lab.gui.widgets.layouts import build_hbox
from perceptron_lab.translation import _, ngettext

NO_FACTOR = ""
_SEED_COUNTS = (1, 3, DEFAULT_SEED_COUNT, 10, 20, 50, MAX_SEEDS)
_DEFAULT_SEED_COUNTS = (20, DEFAULT_SEED_COUNT, 3)  # By the number of factors.


class SweepForm(QWidget):
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._titles = {name: _(factor.title) for name, factor in FACTORS.items()}
        self.selectors = Dropdown(_("What to vary"), {}), Dropdown(_("A second factor to vary"), {})
        self.fields = QLineEdit(), QLineEdit()
        for index, (selector, field) in enumerate(zip(self.selectors, self.fields, strict=True)):
            selector.selected.connect(lambda name, index=index: self._on_factor_selected(index, name))
            field.setFixedSize(210, 26)
            field.setToolTip(format_tooltip(_("The values, separated by commas. Press Enter to train.")))
            field.returnPressed.connect(self.submitted)
        counts = {count: ngettext("{count} seed", "{count} seeds", count).format(count=count) for count in _SEED_COUNTS}
        self.seed_selector = StatefulDropdown(_("Runs for each value"), counts)
        self.seed_selector.selected.connect(self.submitted)
        self.tune_switch = Switch(_("Best rate for each optimizer"))  # The page places it.
        self.tune_switch.setToolTip(format_tooltip(_("Try six rates, and use the one with the lowest training loss.")))
        self.tune_switch.setChecked(True)
        self.tune_switch.clicked.connect(self.submitted)
        first, second = zip(self.selectors, self.fields, strict=True)
        self.setLayout(build_hbox(*first, *second, self.seed_selector, spacing=4))
        self._names: list[str] = []
        self._texts = {name: factor.default_text.replace(",", ", ") for name, factor in FACTORS.items()}
        self._is_expanded = False
        self.set_factors([])

    @property
    def vary(self) -> dict[str, str]:
        return {name: field.text() for name, field in zip(self._names, self.fields, strict=False)}

    @property
    def can_tune_rate(self) -> bool:
        return "optimizer" in self._names and "learning_rate" not in self._names

    def set_factors(self, names: list[str]) -> None:
        self._texts |= self.vary
        if len(names) != len(self._names) or not names:
            self.seed_selector.show_value(_DEFAULT_SEED_COUNTS[len(names)])
        self._names = names
        first, second = self.selectors
        first.choices = {NO_FACTOR: _("Seeds only")} | self._titles
        second.choices = {NO_FACTOR: _("No second factor")} | {
            name: title for name, title in self._titles.items() if name not in names[:1]
        }
        for selector, field, name in zip(self.selectors, self.fields, [*names, NO_FACTOR, NO_FACTOR], strict=False):
            selector.show_value(name, _("+ Factor") if selector is second and not name else None)
            field.setText(self._texts.get(name, ""))
            field.setCursorPosition(0)
            field.setAccessibleName(self._titles.get(name, _("Values")))
        self.set_expanded(self._is_expanded)

    def set_sweep(self, vary: dict[str, str], seed_count: int, tune_rate: bool) -> None:
        self.set_factors([])
        self._texts |= vary
        self.set_factors(list(vary))
        self.seed_selector.show_value(seed_count)
        self.tune_switch.setChecked(tune_rate)

    def set_expanded(self, is_expanded: bool) -> None:
        self._is_expanded = is_expanded
        self.selectors[1].setVisible(bool(self._names))
        for index, field in enumerate(self.fields):
            field.setVisible(is_expanded and index < len(self._names))

    def _on_factor_selected(self, index: int, name: str) -> None:
        names = [*self._names[:index], name, *self._names[index + 1 :]]
        self.set_factors(list(dict.fromkeys(filter(None, names))) if name or index else [])
        self.submitted.emit()
