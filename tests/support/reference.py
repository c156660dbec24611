"""Random networks, and a unit-by-unit reference implementation that shares no code with the engine."""

from dataclasses import replace

import numpy as np

from perceptron_lab import Network
from perceptron_lab.network.layer import Layer, Unit

# Each accepts complex input, for complex-step differentiation to machine precision.
ACTIVATIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    "relu": lambda a: a * (a.real > 0),
    "leaky_relu": lambda a: a * np.where(a.real > 0, 1, 0.01),
    "sin": np.sin,
    "linear": lambda a: a,
    "step": lambda a: 1.0 * (a.real > 0),
}
OUTPUT_CONFIGS = [
    ("mixed", "squared_error"),
    ("sigmoid", "cross_entropy"),
    ("softmax", "cross_entropy"),
    ("softmax", "squared_error"),
]


def build_random_problem(seed, row_count=7, sizes=None, activations=tuple(ACTIVATIONS)):
    """Return (network, x, targets, loss), with skips, absent and frozen links, frozen biases and muted units."""
    rng = np.random.default_rng(seed)
    output_activation, loss = OUTPUT_CONFIGS[seed % len(OUTPUT_CONFIGS)]
    if sizes is None:
        sizes = [*rng.integers(1, 6, rng.integers(1, 5)), rng.integers(2 if output_activation == "softmax" else 1, 5)]
    starts = np.cumsum([0, *sizes]).tolist()
    layers = []
    for k in range(1, len(sizes)):
        units = [Unit(i, str(rng.choice(activations))) for i in range(starts[k], starts[k + 1])]
        if k < len(sizes) - 1:
            units = [replace(unit, muted=rng.random() < 0.1) for unit in units]
        elif output_activation != "mixed":
            units = [replace(unit, activation=output_activation) for unit in units]
        first = int(rng.integers(starts[k - 1] + 1))
        shape = (starts[k] - first + 1, len(units))
        present = rng.random(shape) < 0.8
        present[-1] = True
        values = np.where(present, rng.normal(size=shape) / np.sqrt(shape[0]), 0.0)
        layers.append(Layer(tuple(units), first, values, present, present & (rng.random(shape) < 0.2)))
    network = Network(tuple(map(Unit, range(sizes[0]))), tuple(layers))
    targets = rng.random((row_count, sizes[-1]))
    if output_activation == "softmax":
        targets /= targets.sum(axis=1, keepdims=True)
    return network, rng.normal(size=(row_count, sizes[0])), targets, loss


def compute_outputs(network, parameters, x):
    """Return outputs indexed [..., output, row]. `parameters` is one vector or a stack of vectors."""
    signals = [column + 0 * parameters[..., :1] for column in x.T]
    offset = 0
    for layer in network.layers:
        sources = [*signals[layer.first_source :], 1]
        for j, unit in enumerate(layer.units):
            a = sum(
                parameters[..., offset + i * len(layer.units) + j, None] * source + 0 * signals[0]
                for i, source in enumerate(sources)
                if layer.present[i, j]
            )
            signals.append(0 * a if unit.muted else ACTIVATIONS.get(unit.activation, np.exp)(a))
        offset += layer.values.size
    y = np.stack(signals[-len(network.outputs) :], axis=-2)
    return y / y.sum(axis=-2, keepdims=True) if network.outputs[0].activation == "softmax" else y


def compute_loss(network, parameters, x, targets, loss):
    y, t = compute_outputs(network, parameters, x), targets.T
    if loss == "squared_error":
        terms = (y - t) ** 2 / 2
    elif network.outputs[0].activation == "softmax":
        terms = -t * np.log(y)
    else:
        terms = -t * np.log(y) - (1 - t) * np.log(1 - y)
    return terms.sum(axis=-2).mean(axis=-1)


def compute_finite_differences(network, x, targets, loss, h=1e-6):
    perturbations = h * np.eye(len(network.parameters))
    up, down = (
        compute_loss(network, network.parameters + d, x, targets, loss) for d in (perturbations, -perturbations)
    )
    return (up - down) / (2 * h)


def compute_exact_gradient(network, parameters, x, targets, loss):
    return compute_loss(network, parameters + 1e-30j * np.eye(len(parameters)), x, targets, loss).imag / 1e-30


def train_network(network, x, targets, loss, optimizer, learning_rate, batch_size, epochs, l1=0, l2=0):
    """Return the trained parameters and per-epoch losses, unshuffled, using PyTorch's documented formulas."""
    w = network.parameters.copy()
    trainable_mask = np.concatenate([(layer.present & ~layer.frozen).ravel() for layer in network.layers])
    is_weight = np.concatenate([np.arange(layer.values.size) < layer.weights.size for layer in network.layers])
    m, v, step, losses = 0, 0, 0, np.zeros(epochs)
    for epoch in range(epochs):
        for first in range(0, len(x), batch_size):
            batch = x[first : first + batch_size], targets[first : first + batch_size]
            losses[epoch] += compute_loss(network, w, *batch, loss) * len(batch[0]) / len(x)
            g = compute_exact_gradient(network, w, *batch, loss) + is_weight * (l1 * np.sign(w) + l2 * w)
            step += 1
            if optimizer == "momentum":
                g = m = 0.9 * m + g
            elif optimizer == "adam":
                m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
                g = m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
            w[trainable_mask] -= learning_rate * g[trainable_mask]
    return w, losses
