"""Export a network as a PyTorch script that resumes training from the current weights."""

import numpy as np

from perceptron_lab.arrays import Floats
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.interop.export import source
from perceptron_lab.interop.export.formulas import Formula
from perceptron_lab.interop.export.image_code import format_pixels, format_shift_function
from perceptron_lab.interop.export.program import Assignment, Program, build_program
from perceptron_lab.interop.export.source import CodeWriter, format_function, format_number, indent_lines
from perceptron_lab.network.activations import NEGATIVE_SLOPE, SOFTMAX
from perceptron_lab.training.losses import CROSS_ENTROPY, LOSSES
from perceptron_lab.training.settings import Settings, has_probability_outputs
from perceptron_lab.translation import _

_DEFAULT_EPOCHS = 100
_TEMPLATES = {
    "affine": "self.layer{1}({0})",
    "snapped_affine": "compute_pre_activations(self.layer{1}, {0})",
    "columns": "{0}[:, {1}:{2}]",
    "join": "torch.cat([{all}], dim=1)",
    "maximum": "torch.clamp({0}, min={1})",
    "minimum": "torch.clamp({0}, max={1})",
    "logaddexp": "torch.logaddexp({0}, torch.as_tensor({1}, dtype=float))",
    "power": "torch.pow({all})",
    "sigmoid": "torch.sigmoid({0})",
    "dropout": "F.dropout({all}, self.training)",
    "relu": "torch.relu({0})",
    "leaky_relu": f"F.leaky_relu({{0}}, {NEGATIVE_SLOPE})",
    "softmax": "torch.softmax({0}, dim=1)",
}


def generate_torch_code(experiment: Experiment, shows_thresholds: bool = False, is_preview: bool = False) -> str:
    """Return the script. `shows_thresholds` is ignored, since `nn.Linear` always has biases."""
    settings = experiment.settings.get_effective()
    is_cross_entropy = settings.loss == CROSS_ENTROPY.name and has_probability_outputs(experiment.network)
    returns_logits = is_cross_entropy or settings.is_perceptron
    program = build_program(experiment, returns_logits)
    has_dropout = settings.has_dropout(experiment.network)
    if has_dropout:
        program.layers = [_add_dropout(line, settings.dropout) for line in program.layers]
    writer = CodeWriter("torch", _TEMPLATES, _build_definitions())
    layers = writer.format_statements(program.layers)
    last_step = [layers.pop()] if returns_logits else []
    result = f"a{len(program.weights)}" if returns_logits else "y"
    prepare = ["x = torch.tensor(np.array(x, dtype=float, ndmin=2))", *writer.format_statements(program.preprocessing)]
    predict = [f"{result} = model(prepare(x))", *last_step, *writer.format_statements(program.postprocessing)]
    if is_cross_entropy:
        loss = [f"loss = {_format_cross_entropy(experiment, result)}"]
    elif settings.is_perceptron:
        rule = _("its slope is the perceptron rule")
        loss = [*last_step, f"loss = ((y.detach() - t[batch]) * {result}).sum()  # {rule}"]
    else:
        factor = 0.5 * LOSSES[settings.loss].factor(len(experiment.network.outputs))
        loss = [f"loss = {format_number(factor)} * ((y - t[batch]) ** 2).sum()"]
    images = experiment.data if isinstance(experiment.data, ImageDataset) else None
    batch, shift_function = "x[batch]", ""
    if images is not None:  # They stay bytes, and are prepared one batch at a time.
        batch = "prepare(shift_images(x[batch.numpy()]))" if settings.max_shift else "prepare(x[batch.numpy()])"
        shift_function = format_shift_function(images.image_format, settings.max_shift) if settings.max_shift else ""
    steps = [f"{result} = model({batch})", *loss]
    return source.format_module(
        f"{source.format_header(experiment)}\n"
        + source.format_comment(_("Run this file to train on from these weights. It holds the training rows."))
        + "\nimport base64\nimport zlib\n" * (images is not None)
        + "\nimport numpy as np\nimport torch\nimport torch.nn.functional as F\nfrom torch import nn\n\n"
        + source.format_labels(experiment, is_preview),
        _format_network_class(program, [*layers, f"return {result}"]),
        *writer.functions.values(),
        _format_linear(program),
        *[_format_restore_frozen()] * bool(_find_decaying_frozen_layers(program, settings)),
        format_function("prepare(x)", [*prepare, "return x"]),
        "@torch.no_grad()\n"
        + format_function("predict(x)", [*["model.eval()"] * has_dropout, *predict, "return y.numpy()"]),
        source.format_classifier(experiment),
        shift_function,
        _format_train(program, experiment, steps),
        "\n".join([*_format_parameters(program, is_preview), "", "model = Network()"]),
        _format_entry_point(experiment, is_preview),
    )


def _add_dropout(line: Assignment, probability: float) -> Assignment:
    is_hidden_output = line.name.startswith("z")
    return line._replace(formula=Formula("dropout", line.formula, float(probability))) if is_hidden_output else line


def _build_definitions() -> dict[str, str]:
    return {
        "step": format_function("step(a)", [f"return torch.relu(a).sign()  # {_('1 above zero, otherwise 0')}"]),
        "muted": format_function("muted(a)", ["return 0 * a"]),
        "snapped_affine": format_function(
            "compute_pre_activations(layer, x)",
            [
                source.format_tolerance_comment(),
                "a = layer(x)",
                "magnitude = F.linear(x.abs(), layer.weight.abs(), layer.bias.abs())",
                f"return a - a.detach() * (a.abs() <= {source.ZERO_TOLERANCE} * magnitude)",
            ],
        ),
    }


def _format_network_class(program: Program, forward: list[str]) -> str:
    layers = [
        f"self.layer{k} = linear(W{k}, b{k}{'' if weights.trainable_mask.all() else f', MASK{k}'})"
        for k, weights in program.weights.items()
    ]
    methods = (
        format_function("__init__(self)", ["super().__init__()", *layers]),
        format_function("forward(self, x)", forward),
    )
    return "class Network(nn.Module):\n" + indent_lines(["\n\n".join(methods)])


def _format_linear(program: Program) -> str:
    body = [
        "layer = nn.Linear(*W.shape, dtype=torch.float64)",
        "layer.load_state_dict(dict(weight=torch.tensor(W.T), bias=torch.tensor(b)))",
    ]
    if all(weights.trainable_mask.all() for weights in program.weights.values()):
        return format_function("linear(W, b)", [*body, "return layer"])
    masking = [
        f"if mask is not None:  # {_('0 for an absent or frozen link; the last row is for the biases')}",
        "    layer.weight.register_hook(lambda grad: grad * grad.new_tensor(mask[:-1].T))",
        "    layer.bias.register_hook(lambda grad: grad * grad.new_tensor(mask[-1]))",
    ]
    return format_function("linear(W, b, mask=None)", [*body, *masking, "return layer"])


def _find_decaying_frozen_layers(program: Program, settings: Settings) -> list[int]:
    """Return the layers with a frozen parameter that decoupled weight decay would change despite its zero gradient."""
    has_decay = settings.hyperparameters.get("weight_decay")
    return [k for k, (values, mask) in program.weights.items() if has_decay and values[~mask].any()]


def _format_restore_frozen() -> str:
    body = [
        "mask = torch.tensor(mask) != 0",
        "layer.weight.copy_(torch.where(mask[:-1].T, layer.weight, torch.tensor(W.T)))",
        "layer.bias.copy_(torch.where(mask[-1], layer.bias, torch.tensor(b)))",
    ]
    return "@torch.no_grad()\n" + format_function("restore_frozen(layer, W, b, mask)", body)


def _format_scheduler(settings: Settings, start_epoch: int) -> list[str]:
    schedule, values = settings.schedule_spec, settings.schedule_hyperparameters
    keywords = ", ".join(f"{keyword}={values[name]}" for name, keyword in schedule.hyperparameters.items())
    if not keywords:
        return []
    # The effect of the scheduler's `last_epoch` argument on the first rate depends on the PyTorch version.
    resume = [
        f"optimizer.step()  # {_('changes nothing without gradients, but must precede scheduler.step()')}",
        f"for _ in range(start_epoch):  # {_('resume the schedule')}",
        "    scheduler.step()",
    ]
    constructor = f"scheduler = torch.optim.lr_scheduler.{schedule.torch_class}(optimizer, {keywords})"
    return [constructor, *resume] if start_epoch else [constructor]


def _format_cross_entropy(experiment: Experiment, logits: str) -> str:
    is_softmax = experiment.network.outputs[0].activation == SOFTMAX.name
    name = "cross_entropy" if is_softmax else "binary_cross_entropy_with_logits"
    return f'F.{name}({logits}, t[batch], reduction="sum")'


def _format_train(program: Program, experiment: Experiment, loss: list[str]) -> str:
    settings = experiment.settings.get_effective()
    start_epoch = experiment.progress.epoch if settings.schedule_spec.torch_class else 0
    epoch_count = settings.epochs - start_epoch % settings.epochs if settings.epochs else _DEFAULT_EPOCHS
    trained = "model" if settings.optimizer_spec.trains_hidden_layers else f"model.layer{len(program.weights)}"
    hyperparameters = {name: format_number(value) for name, value in settings.hyperparameters.items()}
    optimizer = settings.optimizer_spec.torch_call.format(
        f"{trained}.parameters(), lr=learning_rate", **hyperparameters
    )
    if settings.hyperparameters.get("momentum") == 0:  # PyTorch rejects Nesterov without momentum.
        optimizer = optimizer.replace(", nesterov=True", "")
    scheduler = _format_scheduler(settings, start_epoch)
    restores = [
        f"restore_frozen(model.layer{k}, W{k}, b{k}, MASK{k})" for k in _find_decaying_frozen_layers(program, settings)
    ]
    objective = "loss" if settings.sum_rows or settings.is_perceptron else "loss / len(batch)"
    penalties = [
        *([f"{format_number(settings.l1)} * layer.weight.abs().sum()"] if settings.l1 else []),
        *([f"{format_number(settings.l2)} / 2 * (layer.weight**2).sum()"] if settings.l2 else []),
    ]
    if penalties:
        loss = [*loss, f"penalty = sum({' + '.join(penalties)} for layer in model.children())"]
        objective += " + penalty"
    has_loss = settings.optimizer_spec.has_loss
    metric = "loss.item()" if has_loss else "(y != t[batch]).any().item()"
    batch = [*loss, "optimizer.zero_grad()", f"({objective}).backward()".replace("(loss)", "loss")]
    epoch = [
        "total = 0",
        f"for batch in torch.{'randperm' if settings.shuffle else 'arange'}(len(x)).split(batch_size):",
        indent_lines([*batch, "optimizer.step()", *restores, f"total += {metric}"]),
        *["scheduler.step()"] * bool(scheduler),
        "if epoch % max(1, epochs // 10) == 0:",
        '    print(f"epoch {epoch}: ' + ('loss {total / len(x):.6f}")' if has_loss else '{total} mistakes")'),
    ]
    batch_size = max(1, settings.get_batch_size(len(experiment.splits.train)))
    targets = "t = torch.tensor(np.array(t, dtype=float)).reshape(len(x), -1)"
    return format_function(
        f"train(x, t, epochs={epoch_count}, batch_size={batch_size}, "
        f"learning_rate={format_number(settings.learning_rate)}{f', start_epoch={start_epoch}' * bool(start_epoch)})",
        [
            source.format_comment(_("t has a row for each row of x: the outputs that predict(x) should give.")),
            "x = np.asarray(x)" if isinstance(experiment.data, ImageDataset) else "x = prepare(x)",
            targets,
            *(["t = (t - TARGET_MEAN) / TARGET_SCALE"] if program.postprocessing else []),
            f"optimizer = torch.optim.{optimizer}",
            *scheduler,
            *["model.train()"] * bool(settings.dropout),
            "for epoch in range(1, epochs + 1):",
            indent_lines(epoch),
        ],
    )


def _format_parameters(program: Program, is_preview: bool) -> list[str]:
    lines = []
    for name, values in program.constants.items():
        lines += [source.format_array(name, values, is_preview), f"{name} = torch.tensor({name})"]
    for k, weights in program.weights.items():
        lines += source.format_layer(k, weights, is_preview)
        if not weights.trainable_mask.all():
            lines.append(source.format_array(f"MASK{k}", weights.trainable_mask, is_preview))
    return lines


def _format_entry_point(experiment: Experiment, is_preview: bool) -> str:
    data, rows = experiment.data, experiment.splits.train
    if not (len(rows) and experiment.fits_data):
        return source.format_comment(_("The data has no rows for this network. Call train(x, t) with your own."))
    note = _("The training rows. Put your own here.")
    targets = data.targets if data.is_regression else experiment.targets
    is_elided = is_preview and len(rows) > source.MAX_PREVIEW_VALUES  # Only the shape is shown: copy no rows.

    def format_rows(name: str, values: Floats) -> str:
        selected = np.broadcast_to(0.0, (len(rows), values.shape[1])) if is_elided else values[rows]
        return source.format_array(name, selected, is_preview)

    is_compressed = isinstance(data, ImageDataset) and not is_preview
    inputs = format_pixels("X", data.inputs[rows].view(np.uint8)) if is_compressed else format_rows("X", data.inputs)
    arrays = inputs, format_rows("T", targets)
    run = source.format_main([f"torch.manual_seed({experiment.settings.seed})", "train(X, T)"])
    return "\n".join([source.format_comment(note), *arrays, "", run])
