from collections.abc import Mapping
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSizePolicy

from perceptron_lab.experiment import speed
from perceptron_lab.experiment.score import format_accuracy
from perceptron_lab.gui.core.commands import STEP_SIZES
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.core.view import View
from perceptron_lab.gui.widgets.buttons import Button, MenuButton, add_menu_item
from perceptron_lab.gui.widgets.disabling import set_disabled_reason
from perceptron_lab.gui.widgets.labels import Label, Readout
from perceptron_lab.gui.widgets.layouts import build_hbox
from perceptron_lab.gui.widgets.slider import Slider
from perceptron_lab.numerals import format_fixed
from perceptron_lab.translation import _, ngettext

BUTTON_HEIGHT, TOOLBAR_HEIGHT = 32, 36


class TrainButton(Button):
    def __init__(self, action: QAction, height: int) -> None:
        super().__init__(_("Train"), icon="play", kind="primary", height=height)
        self.bind_action(action)

    def set_training(self, is_training: bool) -> None:
        self.set_label(*((_("Pause"), "pause") if is_training else (_("Train"), "play")))


class TrainingControls(View):
    def __init__(self, document: Document, actions: Mapping[str, QAction]) -> None:
        super().__init__(document)
        self.rewind = Button(_("Rewind"), icon="rewind", height=BUTTON_HEIGHT).bind_action(actions["rewind"])
        self.reinitialize = Button(icon="dice", kind="quiet", height=BUTTON_HEIGHT).bind_action(actions["new_start"])
        self.train = TrainButton(actions["train"], TOOLBAR_HEIGHT)
        self.train.setMinimumWidth(100)
        self.step = Button(_("Step"), icon="step", height=BUTTON_HEIGHT).bind_action(actions["step"])
        self.step_size = MenuButton(
            "", self._populate_step_menu, icon="down", tooltip=_("How far Step goes"), kind="quiet", height=22
        )
        self.speed = Slider(_("Pace"))
        self.speed.setRange(speed.MIN_SPEED, speed.MAX_SPEED)
        self.speed.setPageStep(5)
        self.speed.setMinimumWidth(48)
        self.speed.setMaximumWidth(96)
        self.speed.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.speed.moved.connect(lambda value: document.set_options(speed=value))
        self.speed_label = Label(_("Pace"), "muted")
        self.speed_label.setMinimumWidth(64)
        self.auto_retrain = Button(_("Instant"), icon="bolt", kind="quiet", height=BUTTON_HEIGHT)
        self.auto_retrain.bind_action(actions["instant"])
        self.auto_retrain.setCheckable(True)
        # A fixed width keeps the Train button from moving when the metrics grow.
        self.rewind.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        step = build_hbox(self.step, self.step_size, spacing=0)
        buttons = self.rewind, self.train, step, self.reinitialize
        self.setLayout(build_hbox(*buttons, 8, self.speed, self.speed_label, self.auto_retrain))

    def get_state_key(self) -> object:
        return self.document.is_training, self.document.options, self.document.permissions

    def refresh_view(self) -> None:
        self.train.set_training(self.document.is_training)
        permissions = self.document.permissions
        controls = self.train, self.step, self.step_size, self.speed, self.auto_retrain
        set_disabled_reason(permissions.check_training(), *controls)
        set_disabled_reason(permissions.check_locks("weights"), self.reinitialize)
        self.auto_retrain.setChecked(self.document.options.auto_retrain)
        value = self.document.options.speed
        self.speed.show_value(value)
        names = {speed.MIN_SPEED: _("Slowest"), speed.DEFAULT_SPEED: _("Usual pace"), speed.MAX_SPEED: _("Flat out")}
        self.speed_label.setText(names.get(value, _("Slow") if value < speed.DEFAULT_SPEED else _("Fast")))

    def _populate_step_menu(self, menu: QMenu) -> None:
        for size, text in STEP_SIZES.items():
            select = partial(self.document.set_options, step_size=size)
            add_menu_item(menu, _(text), select, size == self.document.options.step_size)


class MetricsBar(View):
    """Shows the metrics of the current weights, whether trained or edited manually."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.epoch, self.correct = Readout(_("Epoch")), Readout(_("Correct"))
        self.train_loss, self.test_loss = Readout(_("Train loss")), Readout(_("Test loss"))
        self.test_accuracy, self.train_accuracy = Readout(_("Test acc.")), Readout(_("Train acc."))
        accuracies = self.test_accuracy, self.train_accuracy, self.correct
        self.setLayout(build_hbox(self.epoch, self.test_loss, self.train_loss, *accuracies, spacing=14))

    def get_state_key(self) -> object:
        return self.document.experiment, self.document.score, self.document.is_training

    def refresh_view(self) -> None:
        experiment = self.document.experiment
        score, progress, data = self.document.score, experiment.progress, experiment.data
        caption = _("Epoch")
        if progress.row and not self.document.is_training:
            caption = ngettext("Epoch + {n} row", "Epoch + {n} rows", progress.row).format(n=progress.row)
        self.epoch.show_value(f"{progress.epoch:,}" if progress.has_started else None, caption=caption)
        has_loss = score is not None and experiment.settings.optimizer_spec.has_loss
        for readout, split in ((self.train_loss, score and score.train), (self.test_loss, score and score.test)):
            readout.show_value(format_fixed(split.loss, 4) if split and has_loss else None)
        train, test = (score.train, score.test) if score else (None, None)
        # A plain count is unambiguous only when every row is a training row.
        is_split = train is None or train.row_count < len(data)
        for readout, split in (
            (self.test_accuracy, test),
            (self.train_accuracy, train if is_split else None),
            (self.correct, None if is_split else train),
        ):
            if split is None or split.correct_count is None:
                readout.show_value(None)
                continue
            count = _("{count:,} of {total:,}").format(count=split.correct_count, total=split.row_count)
            text = format_accuracy(split.correct_count, split.row_count) if is_split else count
            readout.show_value(text, "good" if split.correct_count == split.row_count else "text")
            readout.setToolTip(count if is_split else "")
