from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.export import source
from perceptron_lab.interop.export.gate_code import generate_gate_code, is_circuit
from perceptron_lab.interop.export.program import build_program
from perceptron_lab.interop.export.source import CodeWriter, format_function
from perceptron_lab.translation import _

_TEMPLATES = {
    "affine": "{0} @ W{1} + b{1}",
    "snapped_affine": "compute_pre_activations({0}, W{1}, b{1})",
    "columns": "{0}[:, {1}:{2}]",
    "join": "np.hstack([{all}])",
}


def generate_numpy_code(experiment: Experiment, shows_thresholds: bool = False, is_preview: bool = False) -> str:
    """Return the script. With `is_preview`, large arrays are elided and the script cannot run."""
    program = build_program(experiment)
    if is_circuit(experiment):
        return generate_gate_code(experiment, shows_thresholds)
    writer = CodeWriter("np", _TEMPLATES, _build_definitions())
    body = ["x = np.array(x, dtype=float, ndmin=2)", *writer.format_statements(program.assignments), "return y"]
    values = [source.format_array(name, array, is_preview) for name, array in program.constants.items()]
    values.append(source.format_comment(_("W[i, j] is the weight from unit i to unit j, and b[j] is j's bias.")))
    for k, weights in program.weights.items():
        values += source.format_layer(k, weights, is_preview)
    return source.format_module(
        f"{source.format_header(experiment)}\nimport numpy as np\n\n{source.format_labels(experiment, is_preview)}",
        *writer.functions.values(),
        format_function("predict(x)", body),
        source.format_classifier(experiment),
        "\n".join(values),
        source.format_main(_build_demo(experiment, is_preview)),
    )


def _build_definitions() -> dict[str, str]:
    return {
        "sigmoid": format_function("sigmoid(a)", [f"return 1 / (1 + np.exp(-a.clip(-700)))  # {_('never overflows')}"]),
        "softmax": format_function(
            "softmax(a)", ["e = np.exp(a - a.max(axis=1, keepdims=True))", "return e / e.sum(axis=1, keepdims=True)"]
        ),
        "muted": format_function("muted(a)", ["return np.zeros_like(a)"]),
        "snapped_affine": format_function(
            "compute_pre_activations(x, W, b)",
            [
                source.format_tolerance_comment(),
                "a = x @ W + b",
                f"return np.where(abs(a) <= {source.ZERO_TOLERANCE} * (abs(x) @ abs(W) + abs(b)), 0.0, a)",
            ],
        ),
    }


def _build_demo(experiment: Experiment, is_preview: bool) -> list[str]:
    """Return statements that print the truth table, or the predictions for sample rows."""
    data = experiment.data
    if isinstance(data, ImageDataset):
        return [source.format_array("rows", data.inputs[:1], is_preview), "print(predict(rows))"]
    rows = data.inputs if data.is_truth_table else data.inputs[:3]
    assignment = "rows = [MEAN]" if data.scaling else source.format_array("rows", rows, is_preview)
    return [assignment, "for x, y in zip(rows, predict(rows)):", '    print(x, "->", y)']
