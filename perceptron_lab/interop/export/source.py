"""Format formulas and values as Python source. User text appears only in string literals."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.export.formulas import Formula, make_variable
from perceptron_lab.interop.export.program import Assignment, Weights
from perceptron_lab.network.activations import Activation
from perceptron_lab.training.classification import get_thresholds
from perceptron_lab.translation import _

WIDTH, INDENT = 88, "    "
ZERO_TOLERANCE = "16 * 2**-52"  # `network.forward.ZERO_TOLERANCE`, as source text.
MAX_PREVIEW_VALUES = 150  # A preview elides larger arrays.
_MAX_LITERAL_VALUES = 20_000  # Python needs hundreds of bytes to compile each number, so more go in a string.
# Each operator's symbol and precedence.
_OPERATORS = {
    "less": ("<", 1),
    "less_equal": ("<=", 1),
    "greater": (">", 1),
    "greater_equal": (">=", 1),
    "add": ("+", 2),
    "subtract": ("-", 2),
    "multiply": ("*", 3),
    "divide": ("/", 3),
}


@dataclass
class CodeWriter:
    """Formats formulas for one `library`, and collects the helper `functions` that they call."""

    library: str
    # By operation or activation. `{0}` is an argument, and `{all}` is all of them.
    templates: Mapping[str, str]
    # Handwritten helper functions that replace the traced formula, by operation or activation.
    definitions: Mapping[str, str]
    functions: dict[str, str] = field(default_factory=dict)

    def format_statements(self, lines: Iterable[Assignment]) -> list[str]:
        return [
            f"{line.name} = {self.format_formula(line.formula)}" + (f"  # {line.comment}" if line.comment else "")
            for line in lines
        ]

    def format_formula(self, formula: Any, min_precedence: int = 0) -> str:
        if not isinstance(formula, Formula):
            return repr(formula)
        name, arguments = formula.operation, formula.arguments
        if name == "variable":
            return str(arguments[0])
        if name in _OPERATORS:
            sign, precedence = _OPERATORS[name]
            left = self.format_formula(arguments[0], precedence)
            text = f"{left} {sign} {self.format_formula(arguments[1], precedence + 1)}"
            return f"({text})" if precedence < min_precedence else text
        if name == "activate":
            return self._format_activation(arguments[0], self.format_formula(arguments[1]))
        if name in self.definitions:
            self.functions[name] = self.definitions[name]
        texts = [self.format_formula(argument) for argument in arguments]
        template = self.templates.get(name, f"{self.library}.{name}({{all}})")
        return template.format(*texts, all=", ".join(texts))

    def _format_activation(self, activation: Activation, a: str) -> str:
        name = activation.name
        if name in self.templates:
            return self.templates[name].format(a)
        if name in self.definitions:
            self.functions[name] = self.definitions[name]
            return f"{name}({a})"
        body = self.format_formula(activation.function(make_variable("a")))
        if body == f"{self.library}.{name}(a)":
            return f"{self.library}.{name}({a})"
        self.functions[name] = format_function(f"{name}(a)", [f"return {body}"])
        return f"{name}({a})"


def format_function(signature: str, body: Iterable[str]) -> str:
    return f"def {signature}:\n{indent_lines(body)}"


def indent_lines(lines: Iterable[str]) -> str:
    return textwrap.indent("\n".join(lines), INDENT)


def format_comment(text: str) -> str:
    return textwrap.fill(text, WIDTH, initial_indent="# ", subsequent_indent="# ")


def format_module(*blocks: str) -> str:
    return "\n\n\n".join(filter(None, blocks)) + "\n"


def format_number(value: float) -> str:
    """Return a literal that round-trips to `value`."""
    return repr(value + 0).removesuffix(".0") if abs(value) < 1e15 else repr(value)


def format_array(name: str, values: NDArray[Any], is_preview: bool) -> str:
    """Return source that assigns the 1D or 2D array `values` to `name`."""
    if is_preview and values.size > MAX_PREVIEW_VALUES:
        note = _("{shape} numbers, which Copy and Save write out")
        return f"{name} = ...  # {note.format(shape=' × '.join(map(str, values.shape)))}"
    if not values.size:
        return f"{name} = np.empty({values.shape})"
    rows = (row.tolist() for row in values.astype(float, copy=False).reshape(-1, values.shape[-1]))
    if values.size > _MAX_LITERAL_VALUES:
        text = "\n".join(" ".join(map(repr, row)) for row in rows)
        return f'{name} = np.loadtxt("""\\\n{text}\n""".splitlines(), ndmin={values.ndim})'
    lists = ["[" + ", ".join(map(repr, row)).replace("nan", "np.nan") + "]" for row in rows]
    inline = lists[0] if values.ndim == 1 else f"[{', '.join(lists)}]"
    if len(f"{name} = np.array({inline})") <= WIDTH:
        return f"{name} = np.array({inline})"
    items = [lists[0][1:-1]] if values.ndim == 1 else lists
    indent = INDENT + " " * (values.ndim - 1)
    lines = (
        textwrap.fill(f"{item},", WIDTH, initial_indent=INDENT, subsequent_indent=indent, break_on_hyphens=False)
        for item in items
    )
    return "\n".join([f"{name} = np.array([", *lines, "])"])


def format_layer(k: int, weights: Weights, is_preview: bool) -> list[str]:
    return [
        format_array(f"W{k}", weights.values[:-1], is_preview),
        format_array(f"b{k}", weights.values[-1], is_preview),
    ]


def _format_strings(name: str, texts: Sequence[str], is_preview: bool) -> str:
    if is_preview and len(texts) > MAX_PREVIEW_VALUES:
        return f"{name} = ...  # " + _("{count:,} names").format(count=len(texts))
    literals = [repr(str(text)) for text in texts]
    inline = f"{name} = [{', '.join(literals)}]"
    return inline if len(inline) <= WIDTH else f"{name} = [\n{indent_lines(f'{item},' for item in literals)}\n]"


def format_header(experiment: Experiment) -> str:
    shape = experiment.network.shape
    text = _(
        "A {shape} network from Perceptron Lab. predict(x) takes rows of the columns in INPUTS, "
        "and gives a row of outputs for each."
    ).format(shape=shape)
    if isinstance(data := experiment.data, ImageDataset):
        text += " " + _("Give each {shape} image as one row of values from 0 to 255.").format(
            shape=data.image_format.shape
        )
    elif data.scaling:
        text += " " + _("Give the columns in their own units, with np.nan for a missing value.")
    return format_comment(text)


def format_labels(experiment: Experiment, is_preview: bool) -> str:
    lines = [_format_strings("INPUTS", experiment.data.input_names, is_preview)]
    if _has_classes(experiment):
        lines.append(_format_strings("CLASSES", experiment.data.classes, is_preview))
    return "\n".join(lines)


def format_classifier(experiment: Experiment) -> str:
    """Return the source of `classify(x)`, or "" if `experiment` has no class labels."""
    if not _has_classes(experiment):
        return ""
    if experiment.is_multiclass:
        body = f"return [CLASSES[i] for i in predict(x).argmax(axis=1)]  # {_('the first largest wins')}"
    else:
        threshold = format_number(float(get_thresholds(experiment.network)[0]))
        body = f"return [CLASSES[int(y > {threshold})] for y in predict(x)[:, 0]]"
    return format_function("classify(x)", [body])


def _has_classes(experiment: Experiment) -> bool:
    data = experiment.data
    return not data.is_regression and experiment.fits_data and data.targets.shape[1] == 1


def format_tolerance_comment() -> str:
    return "# " + _("As on paper, 0.1 + 0.2 - 0.3 is 0: a sum this small beside its terms is rounding error.")


def format_main(body: Iterable[str]) -> str:
    return f'if __name__ == "__main__":\n{indent_lines(body)}'
