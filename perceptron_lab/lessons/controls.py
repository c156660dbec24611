"""The ids by which lesson files refer to parts of the window."""

from perceptron_lab.data.catalog import DATASETS
from perceptron_lab.translation import N_
from perceptron_lab.view_registry import INSIDE_MODES, VIEWS

# Titles by id.
SECTIONS = {
    "data": N_("Data"),
    "parts": N_("Parts"),
    "settings": N_("Training settings"),
    "training": N_("Training controls"),
    "layers": N_("Hidden layers"),
    "score": N_("Score on the toolbar"),
    "advice": N_("Advice under the network"),
}
PAGES = {view_id: spec.title for view_id, spec in VIEWS.items()}
HIDEABLE = {**SECTIONS, **PAGES, "verdict": N_("Verdict under the plot")}
# Valid values of a step's `point_at`.
CONTROLS = dict.fromkeys(
    (
        *HIDEABLE,
        *("network", "train", "step", "rewind", "new-start", "activation", "thresholds", "soften", "apply"),
        *("next-mistake", "why", "calculation-mode", "method", "learning-rate", "l2", "starting-weights"),
        "dropout",
        *INSIDE_MODES,
        *(f"tile-{name}" for name in DATASETS),
    )
)
# Valid values of `ViewGoal.what`.
VIEWABLE = {
    **PAGES,
    **INSIDE_MODES,
    "thresholds": N_("Thresholds in place of biases"),
    "biases": N_("Biases in place of thresholds"),
    "why": N_("Why no line separates the data"),
    "own-image": N_("An image that you draw"),
    "race": N_("Race"),
    "chain-rule": N_("Chain rule"),
    "gradient-check": N_("Gradient check"),
}
