"""`lab.show`, and the inline display of results. Qt runs in a child process, never in the caller's."""

import base64
import html
from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from perceptron_lab.errors import LabError
from perceptron_lab.experiment.conversion import Model, as_experiment, wrap_network
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.sweeps.results import SweepResult, build_summary_header, build_summary_row
from perceptron_lab.experiment.sweeps.sweep import Sweep
from perceptron_lab.network.model import Network
from perceptron_lab.training.train import Run
from perceptron_lab.translation import _

type Images = list[tuple[str, bytes, int]]  # The title, PNG content and display width of each figure.


def show(experiment: Model) -> Experiment:
    """Open the window on an experiment, a network or a run, and return the experiment when the window closes.

    An interrupt closes the window and returns the experiment as it is at that moment.
    """
    from perceptron_lab.gui.tasks.child_process import ChildFailedError, call_in_child

    experiment = as_experiment(experiment)
    try:
        return call_in_child(partial(_run_window, experiment, Path.cwd()), is_interactive=True) or experiment
    except ChildFailedError as error:
        message = _("The window ended unexpectedly ({cause}). Open it again: unsaved work is under File, Open recent.")
        raise LabError(message.format(cause=error.__cause__)) from None


def register_displays() -> None:
    """Add IPython's display hook to the result types, whose own layers cannot import the renderer."""
    formatters: dict[Any, object] = dict.fromkeys((Network, Run, Experiment), _format_model)
    formatters[SweepResult] = _format_sweep
    for result_type, formatter in formatters.items():
        result_type._repr_html_ = formatter


def _format_model(model: Model) -> str:
    return _format_html(model, "", partial(_render_figures, model))


def _format_sweep(result: SweepResult) -> str:
    sweep = copy(result.sweep)
    rows = [("th", build_summary_header(sweep)), *(("td", build_summary_row(sweep, item)) for item in sweep.variants)]
    table = "".join(f"<tr>{''.join(f'<{tag}>{html.escape(text)}</{tag}>' for text in row)}</tr>" for tag, row in rows)
    del sweep.runner  # Its lock cannot be pickled.
    return _format_html(result, f"<table>{table}</table>", partial(_render_figures, sweep))


def _format_html(result: object, body: str, render: Callable[[], Images]) -> str:
    from perceptron_lab.gui.tasks.child_process import call_in_child

    try:
        figures = "".join(
            f'<img alt="{html.escape(title)}" width="{width}" style="max-width:100%;height:auto;margin:0" '
            f'src="data:image/png;base64,{base64.b64encode(content).decode()}">'
            for title, content, width in call_in_child(render)
        )
    except LabError as error:
        figures = html.escape(str(error))
    style = "display:flex;flex-wrap:wrap;gap:8px;align-items:center"
    return f'<pre>{html.escape(repr(result))}</pre>{body}<div style="{style}">{figures}</div>'


# These run in the child process.


def _run_window(experiment: Experiment, directory: Path) -> Experiment | None:
    from perceptron_lab.gui.base.requirements import check_requirements, has_no_display

    if has_no_display():
        message = _(
            "lab.show needs a display, and there is none. Save the experiment with lab.save, and open it on a desktop."
        )
        raise LabError(message)
    check_requirements()

    from perceptron_lab.gui.session import run_session

    return run_session(experiment, directory)


def _render_figures(result: Model | Sweep) -> Images:
    from perceptron_lab.gui.base.requirements import check_image_libraries

    check_image_libraries()

    from perceptron_lab.gui.export.inline import render_experiment, render_sweep

    if isinstance(result, Sweep):
        return render_sweep(result)
    # A network is drawn with its own weights, without its scaling folded in.
    return render_experiment(wrap_network(result) if isinstance(result, Network) else as_experiment(result))
