"""Converts between what the window shows and the fields of a slide's step."""

from collections.abc import Mapping, Sequence
from typing import Protocol, cast

from msgspec import structs
from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.core.selection import Selection
from perceptron_lab.gui.views.calculation.page import CalculationPage
from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.views.sweep.page import SweepPage
from perceptron_lab.lessons.lecture import Slide
from perceptron_lab.lessons.model import LessonStep
from perceptron_lab.lessons.slide_view import SlideView, SweepView
from perceptron_lab.lessons.unit_names import find_parameter, find_unit, format_file_key


class SlideHost(Protocol):
    """The workspace or the presentation."""

    @property
    def diagram(self) -> Diagram: ...

    @property
    def pages(self) -> Mapping[str, QWidget]: ...

    def get_open_pages(self) -> tuple[list[str], str | None]:
        """Return the ids of the open pages other than the defaults, and the id of the maximized page."""

    def open_pages(self, page_ids: Sequence[str], maximized_id: str | None) -> None: ...


def capture_step(document: Document, host: SlideHost, step: LessonStep) -> LessonStep:
    """Return `step` with the selection and options of `document`, and the views of `host`."""
    network, selection, options = document.experiment.network, document.selection, document.options
    (page_ids, maximized_id), player = host.get_open_pages(), host.diagram.player
    stepper, sweep = cast(CalculationPage, host.pages["calculation"]).stepper, cast(SweepPage, host.pages["seeds"])
    form, row = sweep.form, player.playback.row if player.playback else selection.row
    sweep_view = SweepView(vary=form.vary, seeds=form.seed_selector.value, tune_rate=form.tune_switch.isChecked())
    column_count = document.experiment.data.inputs.shape[1]
    view = SlideView(
        maximize=maximized_id,
        neurons=[format_file_key(network, unit_id) for unit_id in selection.units],
        link=format_file_key(network, selection.link) if selection.link else None,
        row=None if row is None else int(row) + 1,
        point=list(map(float, selection.point)) if selection.point else None,
        lines=options.shows_lines,
        mistakes=options.shows_mistakes,
        test_rows=options.shows_test_rows,
        notation=options.notation,
        decimals=options.decimals,
        step_size=options.step_size,  # type: ignore[arg-type]
        axes=[int(axis) + 1 for axis in options.axes if axis < column_count],
        fixed_inputs=[
            (int(column) + 1, float(value)) for column, value in options.fixed_inputs if column < column_count
        ],
        playback=float(player.time) if player.playback else None,
        calculation=(stepper.mode.value, stepper.step_index + 1) if stepper.isVisible() else None,
        sweep=sweep_view if sweep.results.isVisible() else None,
    )
    fields = {"thresholds": options.shows_thresholds, "inside": options.inside_mode, "pace": options.speed}
    return structs.replace(step, open=page_ids, select=None, view=view, **fields)


def build_selection(slide: Slide) -> Selection:
    step, view, network = slide.step, slide.step.view or SlideView(), slide.experiment.network
    return Selection(
        tuple(find_unit(network, name) for name in ([step.select] if step.select else view.neurons)),
        find_parameter(network, view.link) if view.link else None,
        view.row - 1 if view.row else None,
        tuple(view.point) if view.point else None,
    )


def build_options(step: LessonStep) -> Options:
    view = step.view or SlideView()
    return Options(
        speed=step.pace,
        step_size=view.step_size,
        shows_lines=view.lines,
        shows_mistakes=view.mistakes,
        shows_test_rows=view.test_rows,
        shows_thresholds=step.thresholds,
        inside_mode=step.inside,
        notation=view.notation,
        decimals=view.decimals,
        axes=tuple(axis - 1 for axis in view.axes),
        fixed_inputs=tuple((column - 1, value) for column, value in view.fixed_inputs),
    )


def restore_views(host: SlideHost, step: LessonStep) -> None:
    view, player = step.view or SlideView(), host.diagram.player
    host.open_pages(step.open, view.maximize)
    if view.calculation:
        stepper, (mode, number) = cast(CalculationPage, host.pages["calculation"]).stepper, view.calculation
        stepper.show_mode(mode)
        stepper.go_to(number - 1)
    if view.sweep:
        page = cast(SweepPage, host.pages["seeds"])
        page.form.set_sweep(view.sweep.vary, view.sweep.seeds, view.sweep.tune_rate)
        page.start_sweep()
    if view.playback is not None:
        if not player.playback:
            player.toggle_playing()
        if player.playback:
            player.seek_time(min(view.playback, player.playback.duration))


def clear_selection(step: LessonStep) -> LessonStep:
    """Return `step` without the names of neurons, links and columns, which another experiment may lack."""
    view = structs.replace(step.view or SlideView(), neurons=[], link=None, axes=[], fixed_inputs=[])
    return structs.replace(step, select=None, view=view)
