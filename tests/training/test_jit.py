"""The generated code against the NumPy passes, on several instruction sets and with guarded buffers."""

import gc
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import perceptron_lab as lab
from perceptron_lab.network.layer import Layer, Unit
from perceptron_lab.training import engine as engine_module
from perceptron_lab.training.dropout import build_masks
from perceptron_lab.training.engine import TrainingData, TrainingEngine
from perceptron_lab.training.jit import buffers, kernel
from perceptron_lab.training.jit.codegen.builder import Specialization
from perceptron_lab.training.jit.codegen.target import Target, compile_module, parse_module
from perceptron_lab.training.optimizers import OPTIMIZERS, add_penalties
from perceptron_lab.training.passes import evaluate_rows, run_passes
from perceptron_lab.training.settings import Settings
from tests.support.jit import HOST, apply_compiled

# The last has AVX-512's vector width and register count, which LLVM splits into the host's instructions.
TARGET_NAMES = ("host", "sse2", "avx2", "wide")
GUARD_BYTES = 1024


class WideTarget(Target):
    vector_bytes, register_count = 64, 32


def get_target(name):
    if name in ("sse2", "avx2") and f"+{name}" not in HOST.features.split(","):
        pytest.skip(f"The processor has no {name}.")
    return {
        "host": HOST,
        "sse2": Target(HOST.triple, "x86-64", ""),
        "avx2": Target(HOST.triple, "x86-64-v3", "+avx,+avx2,+fma"),
        "wide": WideTarget(HOST.triple, HOST.cpu, HOST.features + ","),
    }[name]


@pytest.fixture
def guards(monkeypatch):
    """Surround each buffer with 0xFF bytes. Read as floats they are NaN, and so spoil any result that uses them."""
    regions = []

    def allocate_guarded(shape, dtype):
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory = np.full(size + 2 * GUARD_BYTES, 0xFF, np.uint8)
        regions.extend([memory[:GUARD_BYTES], memory[-GUARD_BYTES:]])
        memory[GUARD_BYTES:-GUARD_BYTES] = 0
        return memory[GUARD_BYTES:-GUARD_BYTES].view(dtype).reshape(shape)

    monkeypatch.setattr(buffers, "allocate_zeros", allocate_guarded)
    return regions


@pytest.fixture
def empty_cache():
    kernel._get_cache_entry.cache_clear()
    yield
    kernel._get_cache_entry.cache_clear()


def build_random_network(rng, widths, output, allows_steps):
    """Return a chain, or a graph with mixed activations and skip, absent and frozen links."""
    names = ["tanh", "sigmoid", "relu", "leaky_relu", "sin", "linear", *["step"] * allows_steps]
    is_chain = rng.random() < 0.4
    starts, layers = np.cumsum([0, *widths]).tolist(), []
    for k, width in enumerate(widths[1:], 1):
        is_last, is_mixed = k == len(widths) - 1, not is_chain and rng.random() < 0.5
        activations = [output] * width if is_last else rng.choice(names, width if is_mixed else 1).tolist() * width
        units = [Unit(starts[k] + i, activations[i], muted=is_mixed and not is_last and i == 2) for i in range(width)]
        first_source = starts[k - 1] if is_chain else int(rng.choice([*starts[:k], rng.integers(starts[k] + 1)]))
        shape = starts[k] - first_source + 1, width
        present, frozen = rng.random((2, *shape)) < ([[[1]], [[0]]] if is_chain else [[[0.9]], [[0.1]]])
        present[-1] = True
        values = rng.normal(size=shape) * present / math.sqrt(shape[0])
        layers.append(Layer(tuple(units), first_source, values, present, frozen & present))
    return lab.Network(tuple(map(Unit, range(widths[0]))), tuple(layers))


def build_random_job(seed, max_width, dtype):
    rng = np.random.default_rng(seed)
    widths = np.exp(rng.uniform(0, math.log(max_width + 1), rng.integers(2, 6))).astype(int).tolist()
    output = str(rng.choice(["sigmoid", "tanh", "linear", *["softmax"] * 2 * (widths[-1] > 1)]))
    network = build_random_network(rng, widths, output, allows_steps=dtype == np.float64)
    batch_size = int(rng.choice([1, 1, 2, 3, 7, 10, 16] if max_width < 10 else [1, 1, 5, 10, 32, 50, 140]))
    row_count = int(batch_size * rng.uniform(1, 3)) + 1
    settings = Settings(
        loss="cross_entropy" if output in ("sigmoid", "softmax") and rng.random() < 0.7 else "squared_error",
        # In float32, Adam amplifies the rounding error of a gradient near 0 into a whole step.
        optimizer=str(rng.choice(["sgd", "sgd", "momentum", *["adam"] * (dtype == np.float64)])),
        learning_rate=0.01,
        batch_size=batch_size,
        shuffle=False,
        l1=float(rng.choice([0, 0, 0.01])),
        l2=float(rng.choice([0, 0, 0.1])),
        epochs=2,
    )
    x, targets = rng.normal(size=(row_count + 3, widths[0])), rng.dirichlet(np.ones(widths[-1] + 1), row_count + 3)
    targets = targets[:, 1:] / (targets[:, 1:].sum(axis=1, keepdims=True) if output == "softmax" else 1)
    settings = replace(settings, dropout=float(rng.choice([0, 0, 0.3])))
    if settings.optimizer == "adam":
        settings = replace(
            settings, optimizer=str(rng.choice([name for name in OPTIMIZERS if OPTIMIZERS[name].is_adaptive]))
        )
    return network, TrainingData(x, targets, test_count=3), settings


def train_on_numpy(network, data, settings):
    """Return the trained parameters, and each epoch's training and test loss."""
    optimizer, count = settings.optimizer_spec, data.train_count
    state, step, losses = [0.0] * len(optimizer.state), 0, []
    for _epoch in range(settings.epochs):
        train_loss = 0
        for start in range(0, count, settings.batch_size):
            rows = slice(start, min(start + settings.batch_size, count))
            masks = build_masks(network, len(data.x[rows]), settings.dropout, settings.seed, step)
            loss, _buffers, gradient = run_passes(network, data.x[rows], data.targets[rows], settings, masks)
            w, step, train_loss = network.parameters, step + 1, train_loss + loss * len(data.x[rows]) / count
            gradient = add_penalties(w, gradient, network.weight_mask, settings.l1, settings.l2)
            gradient *= network.trainable_mask
            w, *state = optimizer.update(w, gradient, settings.learning_rate, step, *state, **settings.hyperparameters)
            network = network.with_parameters(np.where(network.trainable_mask, w, network.parameters))
        test_losses = evaluate_rows(network, data.x[count:], data.targets[count:], settings.loss)[1]
        losses.append((train_loss, test_losses.mean()))
    return network.parameters, losses


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("specialization", Specialization)
@pytest.mark.parametrize("target_name", TARGET_NAMES)
def test_kernel_matches_numpy_and_stays_in_bounds(
    monkeypatch, guards, empty_cache, target_name, specialization, dtype, seed
):
    target = get_target(target_name)
    monkeypatch.setattr(kernel, "get_host_target", lambda: target)
    monkeypatch.setattr(kernel, "choose_specialization", lambda *arguments: specialization)
    monkeypatch.setattr(engine_module, "select_dtype", lambda *arguments: dtype)
    max_width = 9 if specialization is Specialization.UNROLLED else (40, 300)[seed % 2]
    case = TARGET_NAMES.index(target_name), specialization.value, np.dtype(dtype).itemsize, seed
    network, data, settings = build_random_job(case, max_width, dtype)

    engine = TrainingEngine(network, data, settings)
    losses = engine.run_steps(10**6).losses
    expected_parameters, expected_losses = train_on_numpy(network, data, settings)
    tolerance = 1e-9 if dtype == np.float64 else 3e-5
    assert_allclose(engine.network.parameters, expected_parameters, rtol=0, atol=tolerance)
    assert_allclose(losses[:, [0, 2]], expected_losses, rtol=tolerance, atol=tolerance)
    assert all((region == 0xFF).all() for region in guards)
    assert not np.delete(engine._buffers.state, engine._buffers.indices, axis=1).any()


@pytest.mark.parametrize(("batch_size", "sizes"), [(1, [2, 8, 1]), (10, [2, 4, 1]), (32, [30, 64, 40, 5])])
@pytest.mark.parametrize(
    ("target", "fma_instruction"),
    [
        (Target("x86_64-pc-windows-msvc", "skylake-avx512", "+avx,+avx512vl"), "zmm"),
        (Target("arm64-apple-darwin", "apple-m1", ""), "fmla"),
        (Target("aarch64-unknown-linux-gnu", "generic", "+neon"), "fmla"),
    ],
)
def test_cross_compiles_to_vector_instructions(monkeypatch, target, fma_instruction, batch_size, sizes):
    monkeypatch.setattr(kernel, "get_host_target", lambda: target)
    network, dtype = lab.Network.dense(sizes), np.float32 if batch_size == 32 else np.float64
    spec = kernel.build_spec(
        network, Settings(optimizer="adam", until_solved=True, dropout=0.5), dtype, batch_size, False
    )
    module, machine = parse_module(kernel.trace_kernel(spec)[0].format_module(), target)
    module.verify()
    assert fma_instruction in machine.emit_assembly(module)


@pytest.mark.parametrize(("dtype", "limit"), [(np.float64, 700), (np.float32, 85)])
def test_exp_log1p_and_tanh_are_accurate_to_four_ulps(dtype, limit):
    magnitudes = np.concatenate([np.geomspace(1e-30, limit, 8000), np.linspace(0, 20, 8000)])
    x = np.concatenate([magnitudes, -magnitudes]).astype(dtype)
    for function, values in ((np.exp, x), (np.log1p, abs(x)), (np.tanh, x)):
        expected = function(values.astype(np.longdouble))
        assert (abs(apply_compiled(function, values) - expected) <= 4 * np.finfo(dtype).eps * abs(expected)).all()

    edges = np.tile(np.array([-np.inf, -1e30, 1e30, np.inf, np.nan, 0, 0, 0], dtype), 2)
    assert_array_equal(apply_compiled(np.exp, edges)[:6], [0, 0, np.inf, np.inf, np.nan, 1])
    assert_array_equal(apply_compiled(np.tanh, edges)[:6], [-1, -1, 1, 1, np.nan, 0])


@pytest.fixture
def compiled_sources(monkeypatch, empty_cache):
    sources = []
    monkeypatch.setattr(kernel, "compile_module", lambda *args: sources.append(args[0]) or compile_module(*args))
    return sources


def test_weights_rate_penalties_seeds_and_threads_share_one_kernel(compiled_sources):
    x, labels = np.eye(12, 2), [0, 1] * 6
    variants = [{"seed": 1}, {"learning_rate": 0.5}, {"l1": 0.1}, {"l2": 0.1}, {"epochs": 3}, {"shuffle": False}]
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(lambda i: lab.train(lab.Network.dense([2, 3, 1], seed=i), x, labels, **variants[i]), range(6))
    assert len({run.losses[-1] for run in runs}) == 6
    assert len(compiled_sources) == 1


def test_kernel_restores_subnormal_arithmetic():
    lab.train(lab.Network.dense([1, 1]), [[0], [1]], [0, 1], epochs=1)
    assert np.finfo(float).smallest_normal / 4 > 0


def test_step_units_keep_the_sign_of_subnormal_sums():
    x = np.random.default_rng(0).normal(size=(60, 2))
    network, labels = lab.Network.dense([2, 1], output="step", start="zeros"), (x[:, 0] > 0) * 1
    assert lab.train(network, x * 1e-160, labels, optimizer="perceptron", until_solved=True).stop == lab.Stop.SOLVED


def test_a_kernel_reuses_functions_and_outlives_their_first_kernel(empty_cache):
    rng = np.random.default_rng(0)
    data, settings = (
        TrainingData(rng.normal(size=(22, 2)), rng.random((22, 1)), 0, 5),
        Settings(batch_size=11, epochs=2),
    )
    settings = replace(settings, shuffle=False)
    first, second = (lab.Network.dense([2, 9, 7, 9, width, 1]) for width in (9, 5))

    def count_functions():
        return (
            kernel.trace_kernel(kernel.build_spec(second, settings, np.float64, 11, False))[0]
            .format_module()
            .count("define")
        )

    gc.collect()
    function_count = count_functions()
    TrainingEngine(first, data, settings).compile_kernel()
    assert count_functions() < function_count - 10
    engine = TrainingEngine(second, data, settings)
    engine.run_steps(1)
    kernel._get_cache_entry.cache_clear()
    gc.collect()
    engine.run_steps(10**6)
    assert_allclose(engine.network.parameters, train_on_numpy(second, data, settings)[0], atol=1e-12)
    del engine
    kernel._get_cache_entry.cache_clear()
    gc.collect()
    assert count_functions() == function_count


def test_a_run_outlives_the_eviction_of_its_kernel(empty_cache):
    network, data, settings = build_random_job(0, 9, np.float64)
    engine = TrainingEngine(network, data, settings)
    engine.run_steps(1)
    spec = engine._buffers.spec
    for block_size in range(100, 100 + kernel.MAX_CACHED_KERNELS):
        kernel._get_cache_entry(spec._replace(block_size=block_size))
    assert kernel._get_cache_entry(spec).kernel is None
    engine.run_steps(10**6)
    assert_allclose(engine.network.parameters, train_on_numpy(network, data, settings)[0], atol=1e-9)


def test_code_size_is_bounded_for_a_deep_graph_of_distinct_layers():
    """Compile time is proportional to the line count."""
    rng = np.random.default_rng(1)
    network = build_random_network(rng, [5, *rng.integers(1, 60, 63).tolist(), 3], "softmax", allows_steps=True)
    spec = kernel.build_spec(network, replace(Settings(), optimizer="adam"), np.float64, 10, True)
    assert kernel.trace_kernel(spec)[0].format_module().count("\n") < 30_000


def test_importing_the_package_loads_neither_qt_nor_llvm():
    script = "import sys, perceptron_lab as lab; lab.Network.dense([1, 1]).predict([[0]]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded
    assert not {"PySide6", "pyqtgraph", "llvmlite"} & set(loaded)
