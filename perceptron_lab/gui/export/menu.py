"""The toolbar's Export button. Its commands are also in the File menu."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QMenu

from perceptron_lab.gui.core.commands import FILE, Command
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.exporter import Exporter
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.export import figures, view_figure
from perceptron_lab.gui.export.predictions import PredictionPage
from perceptron_lab.gui.tasks.worker import Job
from perceptron_lab.gui.views.plane.scene import PlotScene
from perceptron_lab.gui.widgets.buttons import Button, MenuButton, add_menu_item
from perceptron_lab.gui.widgets.layouts import build_hbox
from perceptron_lab.gui.widgets.page_stack import find_page_stack
from perceptron_lab.insight.calculation.playback import Playback
from perceptron_lab.interop.export.formats import FORMATS
from perceptron_lab.translation import N_, _
from perceptron_lab.view_registry import VIEWS

_HEIGHT = 32
_COPY_LABELS = {
    "diagram": N_("Copy the diagram as an image"),
    "plot": N_("Copy the plot as an image"),
    "losses": N_("Copy the loss curve as an image"),
}


class ExportButton(View):
    def __init__(self, document: Document, views: Mapping[str, View]) -> None:
        super().__init__(document)
        self._views = views
        self.exporter = Exporter(self, document)
        self.button = MenuButton(_("Export"), self.fill_menu, height=_HEIGHT)
        self.cancel = Button(
            "", self.exporter.cancel_export, icon="close", tooltip=_("Cancel the export"), height=_HEIGHT
        )
        self.cancel.hide()
        self.prediction_page: PredictionPage | None = None
        self.setLayout(build_hbox(self.button, self.cancel))
        self.exporter.changed.connect(self._show_progress)

    def get_state_key(self) -> object:
        return None

    def create_commands(self) -> list[Command]:
        commands = [Command("export", FILE, _("Export…"), self._open_menu, ("Ctrl+E",))]
        for name, text in _COPY_LABELS.items():
            copy, is_enabled = partial(self._copy_figure, name), partial(self._is_available, name)
            commands.append(Command(f"copy_{name}", FILE, _(text), copy, is_enabled=is_enabled))
        return commands

    def fill_menu(self, menu: QMenu) -> None:
        for name, figure in figures.FIGURES.items():
            submenu = _add_figure_menu(
                menu, figure.title, partial(self._copy_figure, name), partial(self._save_figure, name)
            )
            submenu.setEnabled(self._is_available(name))
        view_menu = menu.addMenu(_("Picture of a tab"))
        for view_id, view in self._views.items():
            if not view.isVisible():
                continue
            title = VIEWS[view_id].title
            _add_figure_menu(
                view_menu, title, partial(self._copy_view, view, title), partial(self._save_view, view, view_id)
            )
        view_menu.setEnabled(not view_menu.isEmpty())
        add_menu_item(menu, _("GIF of the run…"), self._save_animation)
        add_menu_item(menu, _("GIF of one update…"), self._save_update_animation)
        menu.addSeparator()
        for name, file_format in FORMATS.items():
            item = add_menu_item(menu, f"{_(file_format.title)}…", partial(self.exporter.save_format, name))
            item.setEnabled(self._is_available(name))
        menu.addSeparator()
        add_menu_item(menu, _("Predict a table…"), self._predict_table)

    @property
    def _scene(self) -> PlotScene:
        document = self.document
        return PlotScene(
            document.experiment, document.options, document.selection, document.pinned, plane=document.input_slice
        )

    def _is_available(self, name: str) -> bool:
        experiment = self.document.experiment
        return name != "losses" or bool(experiment.history.last_epoch or experiment.kept_runs)

    def _predict_table(self) -> None:
        if self.prediction_page is None:
            pages, self.prediction_page = find_page_stack(self), PredictionPage()
            pages.add_page(self.prediction_page)
            self.prediction_page.show_requested.connect(partial(pages.show_page, self.prediction_page))
            self.prediction_page.finished.connect(pages.show_home)
        self.document.pause_training()
        self.prediction_page.choose_table(self.document.experiment)

    def _open_menu(self) -> None:
        self.button.menu().popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _show_progress(self) -> None:
        self.cancel.set_label(self.exporter.status)
        self.cancel.setVisible(bool(self.exporter.status))
        self.button.setVisible(not self.exporter.status)

    def _copy_figure(self, name: str) -> None:
        scene = self._scene
        self.exporter.start_export(lambda _job: figures.render_figure(figures.FIGURES[name], scene), _copy_to_clipboard)

    def _save_figure(self, name: str, title: str, suffix: str) -> None:
        scene = self._scene
        self.exporter.save_file(title, name + suffix, lambda _job: figures.encode_figure(name, suffix, scene))

    def _copy_view(self, view: View, title: str) -> None:
        render = partial(view_figure.render_view, view, title, self._scene)
        self.exporter.start_export(lambda _job: render(), _copy_to_clipboard)

    def _save_view(self, view: View, view_id: str, title: str, suffix: str) -> None:
        encode = partial(view_figure.encode_view, view, VIEWS[view_id].title, self._scene, suffix)
        self.exporter.save_file(title, view_id + suffix, lambda _job: encode())

    def _save_animation(self) -> None:
        experiment, options = self.document.experiment, self.document.options

        def render_animation(job: Job[Any]) -> bytes:
            from perceptron_lab.gui.export import animation

            job.report_progress(status=_("Replaying…") if experiment.progress.epoch else _("Training…"))
            return animation.render_gif(experiment, options, job.report_progress)

        self.exporter.save_file(_("GIF animation"), "run.gif", render_animation)

    def _save_update_animation(self) -> None:
        experiment, options, row = self.document.experiment, self.document.options, self.document.selection.row

        def render_animation(job: Job[Any]) -> bytes:
            from perceptron_lab.gui.export.update_animation import render_update_gif

            return render_update_gif(Playback(experiment, row), options, job.report_progress)

        self.exporter.save_file(_("GIF animation"), "update.gif", render_animation)


def _add_figure_menu(menu: QMenu, title: str, copy: Callable[[], None], save: Callable[[str, str], None]) -> QMenu:
    """Add a submenu for one picture. `save` takes the title and the suffix of the file type."""
    submenu = menu.addMenu(_(title))
    add_menu_item(submenu, _("Copy as image"), copy)
    add_menu_item(submenu, _("PNG image…"), partial(save, _("PNG image"), ".png"))
    add_menu_item(submenu, _("SVG drawing…"), partial(save, _("SVG drawing"), ".svg"))
    return submenu


def _copy_to_clipboard(image: QImage) -> str:
    QApplication.clipboard().setImage(image)
    return _("The picture is copied. Paste it into a slide or a post.")
