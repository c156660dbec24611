"""The slide's page for the data set, the architecture and the main training settings."""

from functools import partial

from PySide6.QtWidgets import QLineEdit

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.experiment import edits, graph_edits
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base.painting import RIGHT
from perceptron_lab.gui.core.dataset_updater import DatasetUpdater
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.data.panel import DataPanel
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.views.settings import SettingsPanel
from perceptron_lab.gui.widgets.buttons import Dropdown
from perceptron_lab.gui.widgets.layouts import build_form_row, build_scroll_area, build_vbox
from perceptron_lab.gui.widgets.number_field import DocumentField
from perceptron_lab.network.activations import get_activation_choices
from perceptron_lab.network.edits import set_activation
from perceptron_lab.network.layer_sizes import parse_hidden_sizes
from perceptron_lab.network.limits import check_dense_size
from perceptron_lab.translation import N_, _

_SETTING_TITLES = {
    "learning_rate": N_("Learning rate"),
    "l2": N_("L2 (weight decay)"),
    "l1": N_("L1 penalty"),
    "optimizer": N_("Optimizer"),
    "batch_size": N_("Batch size"),
}


class SlideSetup(View):
    def __init__(self, diagram: Diagram) -> None:
        super().__init__(document := diagram.document)
        self._diagram, updater = diagram, DatasetUpdater(document)
        updater.setParent(self)
        # These stay hidden, and apply the edits of the controls below.
        self._settings, self._data = SettingsPanel(document), DataPanel(document, updater)
        for panel in (self._settings, self._data):
            panel.setParent(self)
            panel.hide()
        self.data = Dropdown("", {name: _(spec.title) for name, spec in DATASETS.items()})
        self.data.selected.connect(lambda name: self._data.tiles[name].click())
        self.sizes, self.activation = DocumentField(), Dropdown("", get_activation_choices(False))
        self.sizes.setAlignment(RIGHT)
        self.sizes.setFixedWidth(110)
        self.sizes.editingFinished.connect(self._commit_sizes)
        self.activation.selected.connect(self._set_activation)
        self.controls = {"data": self.data, "sizes": self.sizes, "activation": self.activation}
        self.controls |= {name: self._settings.controls[name] for name in _SETTING_TITLES}
        titles = {"data": N_("Data"), "sizes": N_("Hidden layers"), "activation": N_("Activation"), **_SETTING_TITLES}
        self._rows = {name: build_form_row(_(titles[name]), control) for name, control in self.controls.items()}
        for control in self.controls.values():
            control.setFixedHeight(24)
            if isinstance(control, QLineEdit):  # With the focus, it would take a clicker's keys.
                control.returnPressed.connect(control.clearFocus)
        rows = build_vbox(*self._rows.values(), None, spacing=2, margins=(7, 1, 4, 0))
        self.setLayout(build_vbox(build_scroll_area(rows)))

    def is_applicable(self) -> bool:
        return not self.document.permissions.hidden_ids >= {"data", "layers", "settings"}

    def get_state_key(self) -> object:
        network = self.document.experiment.network
        return self._settings.get_state_key(), network.shape, [layer.activations for layer in network.layers]

    def refresh_view(self) -> None:
        experiment, hidden_ids = self.document.experiment, self.document.permissions.hidden_ids
        self._settings.refresh_view()
        data, layers = experiment.data, experiment.network.layers[:-1]
        self.data.show_value(data.source, None if data.source in DATASETS else _("Own data"))
        self.sizes.setText(", ".join(str(len(layer.units)) for layer in layers) or "0")
        names = {name for layer in layers for name in layer.activations}
        self.activation.show_value(*(names if len(names) == 1 else (None, _("mixed"))))
        self._rows["data"].setVisible("data" not in hidden_ids)
        self._rows["sizes"].setVisible("layers" not in hidden_ids)
        self._rows["activation"].setVisible("layers" not in hidden_ids and bool(layers))
        for name in _SETTING_TITLES:
            is_fixed = name in experiment.settings.optimizer_spec.fixed_settings
            self._rows[name].setVisible("settings" not in hidden_ids and not is_fixed)

    def _commit_sizes(self) -> None:
        if self.sizes.isModified():
            self.sizes.setModified(False)
            self._diagram.editor.edit_layers(partial(_set_hidden_sizes, text=self.sizes.text()), _("Resize layers"))
            self.refresh_view()

    def _set_activation(self, name: str) -> None:
        ids = [unit.id for unit in self.document.experiment.network.hidden]
        self.document.apply_edit(edits.on_network(set_activation, ids, name), _("Change activation"))


def _set_hidden_sizes(experiment: Experiment, text: str) -> Experiment:
    sizes, network = parse_hidden_sizes(text), experiment.network
    check_dense_size([len(network.inputs), *sizes, len(network.outputs)])
    return graph_edits.set_hidden_sizes(experiment, sizes=sizes)
