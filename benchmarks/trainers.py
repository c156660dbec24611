"""One training job, written for each library in the fastest form found for it.

A trainer takes a number of epochs and trains from the workload's starting weights. It returns a
function that gives the trained parameters, laid out like `Network.parameters`, outside the timing.
Each library is imported only by its own trainers, so that a cold start pays for one.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from workloads import Workload

import perceptron_lab as lab

Trainer = Callable[[int], Callable[[], np.ndarray]]

ORDER_COUNT = 16


def build_lab_trainers(job: Workload) -> list[Trainer]:
    def train(epochs):
        run = lab.train(
            job.network,
            *job.data,
            optimizer=job.optimizer,
            learning_rate=job.learning_rate,
            batch_size=job.batch_size,
            epochs=epochs,
            shuffle=job.shuffle,
        )
        assert len(run.losses) == epochs, run.message
        return lambda: run.network.parameters

    return [train]


def build_jax_trainers(job: Workload) -> list[Trainer]:
    """Which form is fastest depends on the workload, so all are timed."""
    return [_build_jax_trainer(job, by_epoch, by_unit) for by_epoch in (False, True) for by_unit in (False, True)]


def _build_jax_trainer(job: Workload, by_epoch: bool, by_unit: bool) -> Trainer:
    """Rows are gathered once an epoch or once a batch; signals are [unit, row] or [row, unit]."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_cpu_enable_async_dispatch", False)
    activation = {"tanh": jnp.tanh, "relu": jax.nn.relu, "sigmoid": jax.nn.sigmoid}[job.hidden]
    masks, tree_map = _get_masks(job), jax.tree.map

    def apply_affine(z, w, b):
        return w.T @ z + b[:, None] if by_unit else z @ w + b

    def compute_gradient(parameters, x, t):
        x, t, axis = (x.T, t.T, 0) if by_unit else (x, t, 1)
        join = partial(jnp.concatenate, axis=axis)
        a, pullback = jax.vjp(lambda p: _compute_logits(job, p, masks, x, apply_affine, activation, join), parameters)
        y = jax.nn.softmax(a, axis) if job.is_softmax else jax.nn.sigmoid(a)
        return pullback((y - t) / job.batch_size)[0]

    def take_step(state, x, t):
        if job.optimizer == "sgd":
            return tree_map(lambda w, g: w - job.learning_rate * g, state, compute_gradient(state, x, t)), None
        parameters, mean, square, count = state
        gradients, count = compute_gradient(parameters, x, t), count + 1
        mean = tree_map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradients)
        square = tree_map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradients)
        size, scale = job.learning_rate / (1 - 0.9**count), jax.lax.rsqrt(1 - 0.999**count)
        parameters = tree_map(lambda w, m, v: w - size * m / (jnp.sqrt(v) * scale + 1e-8), parameters, mean, square)
        return (parameters, mean, square, count), None

    @jax.jit
    def run_epochs(parameters, x, t, orders, epochs):
        def run_epoch(number, state):
            if job.batch_size == job.row_count:
                return take_step(state, x, t)[0]
            order = orders[number % ORDER_COUNT]
            if by_epoch:
                return jax.lax.scan(lambda state, batch: take_step(state, *batch), state, (x[order], t[order]))[0]
            return jax.lax.scan(lambda state, rows: take_step(state, x[rows], t[rows]), state, order)[0]

        if job.optimizer == "sgd":
            return jax.lax.fori_loop(0, epochs, run_epoch, parameters)
        zeros = tree_map(jnp.zeros_like, parameters)
        return jax.lax.fori_loop(0, epochs, run_epoch, (parameters, zeros, zeros, 0.0))[0]

    arguments = tree_map(jnp.asarray, (_get_initial_layers(job), *_get_float32_data(job), _build_orders(job)))
    return lambda epochs: partial(_flatten_layers, jax.block_until_ready(run_epochs(*arguments, epochs)))


def build_pytorch_trainers(job: Workload) -> list[Trainer]:
    import torch

    torch.set_num_threads(1)
    x, t, orders = map(torch.from_numpy, (*_get_float32_data(job), _build_orders(job)))
    masks = [None if mask is None else torch.from_numpy(mask) for mask in _get_masks(job)]
    activation, join = getattr(torch, job.hidden), partial(torch.cat, dim=1)

    def apply_affine(z, w, b):
        return torch.addmm(b, z, w)

    def train(epochs):
        layers = [[torch.tensor(values, requires_grad=True) for values in layer] for layer in _get_initial_layers(job)]
        parameters = [values for layer in layers for values in layer]
        adam = torch.optim.Adam(parameters, job.learning_rate, fused=True) if job.optimizer == "adam" else None
        for epoch in range(epochs):
            for rows in orders[epoch % ORDER_COUNT]:
                a = _compute_logits(job, layers, masks, x.index_select(0, rows), apply_affine, activation, join)
                y = a.detach().softmax(1) if job.is_softmax else a.detach().sigmoid()
                deltas = y.sub_(t.index_select(0, rows)).div_(job.batch_size)
                if adam:
                    adam.zero_grad()
                    a.backward(deltas)
                    adam.step()
                else:  # Quicker than torch.optim.SGD.
                    gradients = torch.autograd.grad(a, parameters, deltas)
                    with torch.no_grad():
                        torch._foreach_add_(parameters, gradients, alpha=-job.learning_rate)
        return lambda: _flatten_layers([(w.detach(), b.detach()) for w, b in layers])

    return [train]


def build_sklearn_trainers(job: Workload) -> list[Trainer]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore", ConvergenceWarning)
    if job.is_hand_wired:  # It has only fully connected layers.
        return []
    x, t = _get_float32_data(job)
    labels = t.argmax(axis=1) if job.is_softmax else t[:, 0].astype(int)
    model = MLPClassifier(
        job.sizes[1:-1],
        activation={"sigmoid": "logistic"}.get(job.hidden, job.hidden),
        solver=job.optimizer,
        alpha=0,
        batch_size=job.batch_size,
        learning_rate_init=job.learning_rate,
        momentum=0,
        nesterovs_momentum=False,
        shuffle=job.shuffle,
        n_iter_no_change=10**9,
        warm_start=True,
        max_iter=1,
    ).fit(x, labels)

    def train(epochs):
        model.coefs_, model.intercepts_ = map(list, zip(*_get_initial_layers(job), strict=True))
        model.set_params(max_iter=epochs).fit(x, labels)
        return lambda: _flatten_layers(zip(model.coefs_, model.intercepts_, strict=True))

    return [train]


def _compute_logits(job, layers, masks, x, apply_affine, activation, join):
    """The forward pass for JAX and PyTorch. Only a hand-wired layer pays for masks and skip links."""
    network, columns = job.network, [x]
    for layer, (w, b), mask in zip(network.layers, layers, masks, strict=True):
        sources = columns[network.layer_offsets.index(layer.first_source) :]
        a = apply_affine(join(sources) if len(sources) > 1 else sources[0], w if mask is None else w * mask, b)
        if layer is not network.layers[-1]:
            columns.append(activation(a))
    return a


def _get_masks(job):
    return [None if layer.present.all() else np.float32(layer.present[:-1]) for layer in job.network.layers]


def _get_initial_layers(job):
    return [(np.float32(layer.weights), np.float32(layer.biases)) for layer in job.network.layers]


def _get_float32_data(job):
    return [np.float32(values) for values in job.data]


def _build_orders(job):
    """Row orders made ahead of the timing, [epoch, batch, row]."""
    orders = np.tile(np.arange(job.row_count), (ORDER_COUNT, 1))
    if job.shuffle:
        orders = np.random.default_rng(0).permuted(orders, axis=1)
    return orders.reshape(ORDER_COUNT, -1, job.batch_size)


def _flatten_layers(layers):
    return np.concatenate([np.asarray(values).ravel() for layer in layers for values in layer])
