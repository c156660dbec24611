"""The tabbed views, as read by the workspace, the presentation and lesson files.

Factories are import paths, so that lessons can be validated and graded without Qt.
"""

from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from perceptron_lab.translation import N_

type PaneId = Literal["network", "neuron", "plane", "score"]


class ViewSpec(NamedTuple):
    title: str
    pane: PaneId
    factory: str  # "module:name" under `gui.views`: a callable that takes the `Document` and returns a `View`.
    is_presentable: bool = True

    def create_view(self, document: object) -> Any:
        return resolve_name(f"perceptron_lab.gui.views.{self.factory}")(document)


# The titles of what the "inside" view can show, by id.
INSIDE_MODES = {"histograms": N_("Histograms"), "gradients": N_("Gradients"), "initializers": N_("Initializers")}

# By id, in tab order. Lesson files store the ids, so an id must never change.
VIEWS = {
    "inside": ViewSpec(N_("Inside the network"), "network", "inside.page:InsidePage"),
    "neuron": ViewSpec(N_("Neuron"), "neuron", "neuron.panel:NeuronPanel"),
    "rule": ViewSpec(N_("Perceptron rule"), "neuron", "perceptron_rule.page:RulePage"),
    "calculation": ViewSpec(N_("Forward and backward"), "neuron", "calculation.page:CalculationPage"),
    "code": ViewSpec(N_("Code"), "neuron", "code:CodePage", is_presentable=False),
    "plane": ViewSpec(N_("Input plane"), "plane", "plane.page:PlanePage"),
    "gallery": ViewSpec(N_("Gallery"), "plane", "images.gallery:GalleryPage"),
    "drawing": ViewSpec(N_("Draw a digit"), "plane", "images.drawing:DrawingPage"),
    "hidden-space": ViewSpec(N_("Hidden space"), "plane", "plane.hidden_space:HiddenSpacePage"),
    "surface": ViewSpec(N_("Loss surface"), "plane", "loss_surface.page:LossSurfacePage"),
    "truth-table": ViewSpec(N_("Truth table"), "score", "truth_table.page:TruthTablePage"),
    "loss": ViewSpec(N_("Loss"), "score", "loss.page:LossPage"),
    "mistakes": ViewSpec(N_("Confusion matrix"), "score", "errors.page:ErrorsPage"),
    "explanation": ViewSpec(N_("Explain"), "score", "explanation:ExplanationPage"),
    "seeds": ViewSpec(N_("Sweep"), "score", "sweep.page:SweepPage"),
}
