from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMenu, QWidget

from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.loss_surface.race import OptimizerRace
from perceptron_lab.gui.views.loss_surface.surface_map import SurfaceMap
from perceptron_lab.gui.widgets.buttons import Button, IconButton, MenuButton, add_menu_item, escape_mnemonics
from perceptron_lab.gui.widgets.labels import Label
from perceptron_lab.gui.widgets.layouts import Stretch, build_hbox, build_vbox, wrap_layout
from perceptron_lab.insight.geometry.loss_surface import Axes, find_default_axes
from perceptron_lab.network.layer import Parameter
from perceptron_lab.translation import _

MAX_PARAMETER_COUNT = 300_000  # With more, computing one grid row would block the GUI thread.
MAX_MENU_LENGTH = 40


def format_parameter_name(experiment: Experiment, parameter: Parameter) -> str:
    target = experiment.names[parameter.target]
    if parameter.source is None:
        return _("bias of {neuron}").format(neuron=target)
    return f"{experiment.names[parameter.source]} → {target}"


class LossSurfacePage(View):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.axes: Axes | None = None
        self._last_link: Parameter | None = None
        self.race = OptimizerRace()
        self.race.hide()
        self.map = SurfaceMap(document, self.race)
        tooltip = _("Run several optimizers from the current point, moving only these two parameters")
        self.race_button = Button(_("Race"), self._toggle_race, tooltip=tooltip, height=26)
        self.race_button.setCheckable(True)
        self.axis_selectors = [
            MenuButton("", partial(self._populate_menu, axis), height=26, tooltip=tip)
            for axis, tip in enumerate((_("The parameter that runs across"), _("The parameter that runs up")))
        ]
        zoom_buttons = (
            IconButton("minus", _("See more of the surface"), partial(self.map.zoom_by, 2)),
            IconButton("plus", _("Look closer at the surface"), partial(self.map.zoom_by, 0.5)),
            IconButton("fit", _("Fit the path"), self.map.fit_view),
        )
        x_selector, y_selector = self.axis_selectors
        header = build_hbox(
            x_selector, Label("×", "muted"), y_selector, None, self.race_button, *zoom_buttons, spacing=4
        )
        self._header = wrap_layout(header)
        self.setLayout(build_vbox(self._header, self.race, Stretch(self.map), spacing=4))

    def is_applicable(self) -> bool:
        experiment = self.document.experiment
        size = sum(layer.values.size for layer in experiment.network.layers)
        return experiment.fits_data and experiment.settings.optimizer_spec.has_loss and size <= MAX_PARAMETER_COUNT

    def get_picture_size(self, min_size: QSize) -> QSize:
        """Keep the map's aspect ratio, since the losses are computed only for the visible range."""
        map_size = self.map.transform.box.size().toSize()
        margins = self.size() - map_size
        mode = Qt.AspectRatioMode.KeepAspectRatioByExpanding
        return map_size.scaled(super().get_picture_size(min_size) - margins, mode) + margins

    def list_form_widgets(self) -> list[QWidget]:
        return [self._header]

    def get_state_key(self) -> object:
        return self.document.experiment, self.document.selection.link

    def refresh_view(self) -> None:
        experiment, link = self.document.experiment, self.document.selection.link
        if not (self.axes and all(map(experiment.network.find_parameter, self.axes))):
            self.axes = find_default_axes(experiment.network)
        if self.axes and link and link != self._last_link and link not in self.axes:
            self.axes = link, self.axes[0]  # The last two selected links become the axes.
        self._last_link = link
        names = [format_parameter_name(experiment, axis) for axis in self.axes] if self.axes else ["", ""]
        for selector, name in zip(self.axis_selectors, names, strict=True):
            selector.set_label(name)
            selector.setEnabled(self.axes is not None)
        self.map.set_axes(self.axes, names)

    def _toggle_race(self) -> None:
        self.race.setVisible(self.race_button.isChecked())
        self.map.fit_view()

    def _populate_menu(self, axis: int, menu: QMenu) -> None:
        """List parameters by neuron in `menu`; in a large network, only the first, last and selected."""
        experiment, network = self.document.experiment, self.document.experiment.network
        neurons = [unit.id for unit in network.neurons]
        if len(neurons) > MAX_MENU_LENGTH:
            selected = [item for item in self.document.selection.units if item in neurons]
            neurons = [*selected, *neurons[: MAX_MENU_LENGTH // 2], *neurons[-MAX_MENU_LENGTH // 2 :]]
        for unit_id in dict.fromkeys(neurons):
            submenu = menu if len(neurons) == 1 else menu.addMenu(escape_mnemonics(experiment.names[unit_id]))
            *weights, bias = network.get_parameters(unit_id)
            for item in (*weights[:MAX_MENU_LENGTH], bias):
                is_checked = self.axes is not None and item == self.axes[axis]
                name = format_parameter_name(experiment, item)
                add_menu_item(submenu, name, partial(self._set_axis, axis, item), is_checked)

    def _set_axis(self, axis: int, parameter: Parameter) -> None:
        assert self.axes is not None
        other = self.axes[axis] if self.axes[1 - axis] == parameter else self.axes[1 - axis]
        self.axes = (parameter, other) if axis == 0 else (other, parameter)
        self.refresh_view()
