"""The dataset panel. Selecting a tile replaces the dataset and keeps the network."""

from functools import partial
from operator import methodcaller
from typing import Any

from PySide6.QtCore import Signal

from perceptron_lab.data.catalog import DATASETS, DIGITS, DatasetSpec
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.drawing import Drawing, can_draw_on
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.given_network import has_given_network, select_data
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.core.commands import EDIT, Command
from perceptron_lab.gui.core.dataset_updater import DatasetUpdater
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.options import POINT
from perceptron_lab.gui.core.side_effects import show_side_effects
from perceptron_lab.gui.core.state import warm_caches
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.views.data.tile import DatasetTile
from perceptron_lab.gui.widgets.buttons import Button
from perceptron_lab.gui.widgets.disclosure import Disclosure
from perceptron_lab.gui.widgets.labels import Caption, create_heading
from perceptron_lab.gui.widgets.layouts import build_form_row, build_hbox, build_vbox, create_grid
from perceptron_lab.gui.widgets.number_field import NumberField
from perceptron_lab.insight.images import get_images
from perceptron_lab.translation import _

_PRIMARY_TILE_COUNT, _COLUMN_COUNT = 6, 3


class DataPanel(View):
    import_requested = Signal()
    drawing_pad_requested = Signal()

    def __init__(self, document: Document, updater: DatasetUpdater) -> None:
        super().__init__(document)
        self.updater = updater
        self.tiles = {name: DatasetTile(spec) for name, spec in DATASETS.items()}
        first, rest = create_grid(5, 5), create_grid(5, 5)
        for i, tile in enumerate(self.tiles.values()):
            layout, index = (first, i) if i < _PRIMARY_TILE_COUNT else (rest, i - _PRIMARY_TILE_COUNT)
            layout.addWidget(tile, *divmod(index, _COLUMN_COUNT))
            tile.clicked.connect(partial(self._select_dataset, tile.spec))

        self.noise, self.test_percent = NumberField(), NumberField(unit=" %")
        self.row_count, self.seed = NumberField(is_integer=True, width=76), NumberField(is_integer=True, width=76)
        titles = _("Noise"), _("Test share"), _("Points"), _("Data seed")
        fields = self.noise, self.test_percent, self.row_count, self.seed
        self._form_rows = {field: build_form_row(title, field) for title, field in zip(titles, fields, strict=True)}
        self.noise.entered.connect(lambda noise: self._regenerate_data(noise=noise))
        self.row_count.entered.connect(lambda size: self._regenerate_data(size=size))
        self.seed.entered.connect(lambda seed: self._regenerate_data(seed=seed))
        self.test_percent.entered.connect(self._set_test_percent)
        form_rows = list(self._form_rows.values())
        self.more = Disclosure(build_vbox(rest, 2, *form_rows[2:], spacing=3))
        self.draw_button = Button(
            _("Draw"), self._toggle_drawing, icon="draw", tooltip=_("Draw points on the plot"), height=26
        )
        self.draw_button.setCheckable(True)
        self.import_button = Button(
            _("Import"), self.import_requested.emit, icon="import", tooltip=_("Import a table of your own"), height=26
        )
        buttons = build_hbox(self.draw_button, self.import_button, spacing=5)
        self.name_label = Caption()
        self.more.toggled.connect(self.refresh_view)
        title = build_hbox(create_heading(_("Data")), self.name_label, self.more.button, spacing=2)
        self.setLayout(build_vbox(title, first, 2, self.more, buttons, *form_rows[:2], spacing=3))

    def create_commands(self) -> list[Command]:
        def is_drawing() -> bool:
            return self.document.options.tool is not None

        return [Command("draw", EDIT, _("Draw data"), self._toggle_drawing, ("F4",), is_checked=is_drawing)]

    def _toggle_drawing(self) -> None:
        can_draw = can_draw_on(self.document.experiment.data)
        if get_images(self.document.experiment):
            self.drawing_pad_requested.emit()
        elif not can_draw:
            message = _("Drawing needs two inputs and one class for each row. Pick a tile such as Circle first.")
            self.document.rejected.emit(message)
        self.document.set_options(tool=POINT if can_draw and self.document.options.tool is None else None)
        self.draw_button.setChecked(self.document.options.tool is not None)

    def get_state_key(self) -> object:
        return self.document.experiment.data, self.document.options.tool

    def refresh_view(self) -> None:
        data = self.document.experiment.data
        self.draw_button.setChecked(self.document.options.tool is not None)
        for name, tile in self.tiles.items():
            tile.setChecked(name == data.source)
        self.name_label.show_text(self._get_caption(), "accent")
        is_generated = data.source in DATASETS and not data.is_truth_table
        has_fixed_split = isinstance(data, ImageDataset) and data.has_fixed_split
        can_split = not (data.is_truth_table or has_fixed_split or data.is_placeholder)
        for field, value, is_visible in (
            (self.noise, data.noise, is_generated and not isinstance(data, ImageDataset)),
            (self.test_percent, round(100 * data.test_share, 10), can_split),
            (self.row_count, len(data), is_generated and DATASETS[data.source].size is not None),
            (self.seed, data.seed, is_generated),
        ):
            field.show_value(value)
            self._form_rows[field].setVisible(is_visible)

    def _get_caption(self) -> str:
        """Return the dataset's name, or "" if a visible tile already shows it."""
        data = self.document.experiment.data
        if tile := self.tiles.get(data.source):
            return "" if tile.isVisibleTo(self) else tile.text()
        if isinstance(data, ImageDataset):
            return self.tiles[DIGITS.name].text() if data.name == DIGITS.name else data.name
        if data.provenance:
            return data.provenance.name
        return _("Drawn") if isinstance(data, Drawing) else ""

    def _select_dataset(self, spec: DatasetSpec) -> None:
        before = self.document.experiment
        if spec.name != before.data.source:
            self.document.update_selection(row=None, point=None, marked_rows=frozenset())
            if spec is DIGITS:  # No training progress may arrive while its edit waits for the worker.
                self.document.pause_training()
            self.document.apply_edit(partial(self._replace_data, spec), _("Change data"))
            show_side_effects(self.tiles[spec.name], before, self.document.experiment)

    def _replace_data(self, spec: DatasetSpec, experiment: Experiment) -> Experiment:
        if spec is not DIGITS:
            return select_data(experiment, spec.create_dataset())
        is_lesson = self.document.permissions.is_lesson
        keeps_network = len(experiment.network.layers) > 1 or has_given_network(experiment) or is_lesson

        def build_experiment() -> Experiment:
            data = DIGITS.create_dataset()
            return warm_caches(select_data(experiment, data) if keeps_network else from_images(data))

        return self.document.score_cache.worker.run_blocking(build_experiment)

    def _regenerate_data(self, **changes: Any) -> None:
        def transform(data: Dataset) -> Dataset:
            arguments = {"size": len(data), "noise": data.noise, "test_share": data.test_share, "seed": data.seed}
            return DATASETS[data.source].create_dataset(**{**arguments, **changes})

        data = self.document.experiment.data
        cell_count = changes.get("size", len(data)) * data.inputs.shape[1]
        self.updater.submit_transform(transform, _("Change data"), cell_count)

    def _set_test_percent(self, percent: float) -> None:
        transform = methodcaller("with_test_fraction", percent / 100)
        self.updater.submit_transform(transform, _("Change test share"), self.document.experiment.data.inputs.size)
