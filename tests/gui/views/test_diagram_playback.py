from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, QRectF, QSize

from perceptron_lab.cli.main import main
from perceptron_lab.data.dataset import Dataset
from perceptron_lab.data.features import get_column_features
from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.gui.base.painting import render_image
from perceptron_lab.gui.core import dialogs
from perceptron_lab.gui.core.options import Options
from perceptron_lab.gui.export import update_animation
from perceptron_lab.gui.views.diagram import rendering
from perceptron_lab.gui.views.diagram.layout import NetworkLayout
from perceptron_lab.gui.views.diagram.playback import values
from perceptron_lab.gui.views.diagram.playback.renderer import PlaybackRenderer
from perceptron_lab.insight.calculation.playback import Phase, Playback
from perceptron_lab.insight.trace import Address, Trace
from perceptron_lab.network.layer import Parameter
from perceptron_lab.network.model import Network
from perceptron_lab.training.settings import Settings
from tests.support.export import run_export
from tests.support.playback import is_rounding_of, record_numbers
from tests.support.presentation import start_presentation
from tests.support.reference import build_random_problem, compute_exact_gradient

SIZE = QSize(640, 360)


def build_experiment(seed, sizes=None):
    network, x, targets, loss = build_random_problem(seed, sizes=sizes)
    settings = Settings(loss=loss, optimizer=("sgd", "adam")[seed % 2], learning_rate=0.3)
    return Experiment(network, Dataset.from_arrays(x, targets), get_column_features(x.shape[1]), settings)


def build_renderer(experiment, row=0):
    layout = NetworkLayout.from_experiment(experiment, QRectF(0, 0, SIZE.width() - 104, SIZE.height()))
    return PlaybackRenderer(Playback(experiment, row), layout, Options(), {})


def render_frame(renderer, time):
    return render_image(SIZE, 1, lambda painter: renderer.paint_frame(painter, SIZE, time))


def get_traced_value(trace, address):
    if address.kind == "weight":
        return trace.network.get_value(address.of)
    return trace.get_target(address.of, None) if address.kind == "target" else trace.value(address)


def identify_address(renderer, time, module, center, text):
    """Return the address of a painted number, from its position and its markers."""
    layout = renderer.layout
    kind = "gradient" if "∇" in text else "update" if text[-1] in "▲▼" else "weight"
    if module is rendering:
        unit_id = min(layout.boxes, key=lambda i: (layout.get_bias_box(i).center() - center).manhattanLength())
        return Address(kind, Parameter(None, unit_id))
    if link := next((link for link, box in layout.labels.items() if box.center() == center), None):
        return Address(kind, link)
    cells = {address: rect for card in renderer.cards.get_cards(time) for address, rect in card.get_cells().items()}
    return next(address for address, rect in cells.items() if rect.contains(center))


@pytest.mark.parametrize(
    "experiment",
    [
        *(build_experiment(seed) for seed in range(4)),
        *(build_experiment(seed, [2, 2, 2]) for seed in (1, 2)),
        build_experiment(0, [2, 8, 8, 8, 1]),
        edits.with_settings(build_experiment(1, [2, 4, 2]), dropout=0.5),
        example("xor-gates"),
        example("and"),
    ],
)
def test_every_painted_number_matches_the_trace(qapp, monkeypatch, experiment):
    records, trace, painted = record_numbers(monkeypatch), Trace(experiment, [2]), set()
    renderer = build_renderer(experiment, 2)
    playback, layout = renderer.playback, renderer.layout
    for index, (kind, layer) in enumerate(playback.phases):
        for time in index + np.array([0.3, 0.75] * (kind != "update") + [1]):
            records.clear()
            render_frame(renderer, time)
            for module, center, text, number in records:
                if module in (values, rendering):
                    address = identify_address(renderer, time, module, center, text)
                    assert is_rounding_of(number, get_traced_value(trace, address)), (address, text)
                    assert playback.get_reveal_time(address) <= time
                    painted.add(address)
                    continue
                end, sender_kind = (1, "output") if kind == "forward" else (0, "delta")
                links = [link for link in layout.links if trace.network.locations[link[end]][0] == layer]
                senders = [trace.value(Address(sender_kind, link[1 - end])) for link in links]
                products = [trace.network.get_value(link) * value for link, value in zip(links, senders, strict=True)]
                assert any(is_rounding_of(number, value) for value in senders + products), text
    expected = {Address("output", unit.id) for unit in trace.network.units} | {Address("loss"), Address("loss_after")}
    assert painted >= expected | {Address("delta", unit.id) for unit in trace.network.outputs}


@pytest.mark.parametrize("seed", range(12))
def test_link_values_add_up_to_the_reference_gradient(qapp, seed):
    experiment = build_experiment(seed)
    network, renderer = experiment.network, build_renderer(experiment)
    playback, layout, trace = renderer.playback, renderer.layout, renderer.playback.trace

    def sum_phases(kind):
        indices = layout.link_sources, layout.link_targets, layout.link_offsets
        return sum(playback.compute_link_values(phase, *indices) for phase in playback.phases if phase.kind == kind)

    gradient = compute_exact_gradient(network, network.parameters, trace.x, trace.targets, experiment.settings.loss)
    np.testing.assert_allclose(sum_phases("gradient"), gradient[layout.link_offsets], atol=1e-12)
    assert not sum_phases("update")[~network.trainable_mask[layout.link_offsets]].any()
    for unit in network.neurons:
        index = network.get_index(unit.id)
        weighted_sum = sum_phases("forward")[layout.link_targets == index].sum()
        bias = network.get_value(Parameter(None, unit.id))
        assert weighted_sum + bias == pytest.approx(trace.value(Address("sum", unit.id)))
        if not trace.is_output(unit.id):
            error = sum_phases("backward")[layout.link_sources == index].sum()
            assert error == pytest.approx(trace.value(Address("error", unit.id)))


def test_scrubbing_and_playing_paint_the_same_frames(qapp):
    experiment = build_experiment(2, [2, 3, 4, 2])
    played = build_renderer(experiment)
    for time in np.arange(1, 8 * played.playback.duration + 1) / 8:
        frame = render_frame(played, time)
        if time % 2 == 0:
            assert frame == render_frame(build_renderer(experiment), time)


def test_collapsed_layers_show_outputs_then_deltas_then_changes(qapp):
    data = Dataset.from_labels(np.random.default_rng(0).random((20, 784)), np.arange(20) % 10)
    network = Network.dense([784, 64, 10], hidden="relu", output="softmax")
    renderer = build_renderer(Experiment(network, data, get_column_features(784), Settings(loss="cross_entropy")))
    playback, block = renderer.playback, renderer.layout.blocks[1]
    target = renderer.cards.loss_card.addresses[0]
    assert (playback.experiment.names[target.of], renderer.scene.format_symbol(target)) == ("y₀", "t₀")
    for phase, get_address in (
        (Phase("forward", 1), lambda unit_id: Address("output", unit_id)),
        (Phase("backward", 1), lambda unit_id: Address("delta", unit_id)),
        (Phase("gradient"), lambda unit_id: Address("gradient", Parameter(0, unit_id))),
    ):
        frame = render_frame(renderer, playback.phases.index(phase) + 1)
        traced = {unit.id: playback.trace.value(get_address(unit.id)) for unit in network.hidden}
        for unit_id in (min(traced, key=traced.get), max(traced, key=traced.get)):
            color = frame.pixelColor(int(block.center().x()), int(renderer.layout.get_box(unit_id).center().y()))
            assert not traced[unit_id] or np.sign(color.blue() - color.red()) == np.sign(traced[unit_id])


def test_dropped_units_are_marked_and_send_nothing(qapp):
    renderer = build_renderer(edits.with_settings(example("spiral"), dropout=0.5))
    playback, layout = renderer.playback, renderer.layout
    dropped = playback.trace.get_dropped_units(None)
    assert dropped and dropped == set(filter(playback.is_disabled, layout.boxes))
    is_dropped = [not dropped.isdisjoint(link) for link in layout.links]
    indices = layout.link_sources, layout.link_targets, layout.link_offsets
    assert not playback.compute_link_values(Phase("gradient"), *indices)[is_dropped].any()


def test_picked_row_plays_pauses_steps_scrubs_and_applies(driver):
    player = driver.ui.diagram.player
    assert not player.start_button.isVisible() and not player.bar.isVisible()
    driver.open_example("xor")
    before = driver.experiment
    driver.click(driver.ui.plane.plot, driver.map_to_plot(*before.data.inputs[1]))
    driver.click(driver.find_button("Play row 2"))
    driver.wait_until(lambda: player.time > 0)
    driver.press_keys("Space")
    assert not player.is_playing
    driver.press_keys("End", "Left", "Left")
    assert player.time == player.playback.duration - 2
    driver.click(player.bar.next)
    assert player.animation.endValue() == player.playback.duration - 1
    slider = player.bar.slider
    driver.click(slider, QPointF(slider.map_to_x(slider.maximum() // 4), 20))
    assert not player.is_playing and player.time == pytest.approx(player.playback.duration / 4, abs=0.05)
    assert driver.experiment is before
    expected = before.network.parameters + player.playback.parameter_changes
    driver.click(player.bar.apply)
    driver.wait_for_training()
    np.testing.assert_allclose(driver.network.parameters, expected, rtol=1e-12)
    assert player.playback is None


def test_playback_follows_edits_and_closes_for_training(driver):
    player = driver.ui.diagram.player
    driver.press_keys("F9", "End")
    driver.enter_text(driver.ui.neuron.rows[0].field, "-2")
    assert player.playback.experiment is driver.experiment and player.time == player.playback.duration
    driver.press_keys("F5")
    assert player.playback is None and not player.bar.isVisible()


def test_untraceable_network_is_refused_with_a_reason(driver):
    experiment = example("xor")
    driver.document.open_experiment(
        replace(experiment, settings=replace(experiment.settings, optimizer="perceptron")), ""
    )
    driver.press_keys("F9")
    assert "step outputs" in driver.popover_text and driver.ui.diagram.player.playback is None


def test_playback_fills_the_slide_and_escape_closes_it_first(driver):
    views = start_presentation(driver).slide.views
    driver.press_keys("F9")
    assert views.diagram.player.is_playing and not views.right.isVisible()
    driver.press_keys("Esc")
    assert views.diagram.player.playback is None and views.right.isVisible()


def test_gif_is_exported_from_the_menu_and_the_command_line(driver, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(update_animation, "MAX_FRAMES", 12)
    monkeypatch.setattr(dialogs, "ask_save_path", lambda *arguments: tmp_path / "menu.gif")
    driver.document.update_selection(row=2)
    run_export(driver, "GIF of one update…")
    arguments = ["export", "and", str(tmp_path / "command.gif"), "--what", "update", "--row"]
    assert main([*arguments, "5"]) == 2 and "no row 5" in capsys.readouterr().err
    assert main([*arguments, "3"]) == 0
    for name in ("menu.gif", "command.gif"):
        with Image.open(tmp_path / name) as animation:
            assert animation.size == (960, 540) and animation.n_frames >= 6
