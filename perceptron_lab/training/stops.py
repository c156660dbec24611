from enum import IntEnum

from perceptron_lab.translation import _


class Stop(IntEnum):
    """Why training ended."""

    NOT_YET = 0
    EPOCHS = 1
    TARGET_LOSS = 2
    SOLVED = 3
    EARLY = 4
    OVERFLOW = 5
    INSEPARABLE = 6
    FROZEN = 7

    @property
    def message(self) -> str:
        return {
            Stop.NOT_YET: "",
            Stop.EPOCHS: _("Reached the set number of epochs."),
            Stop.TARGET_LOSS: _("The loss has reached its goal."),
            Stop.SOLVED: _("Solved: every training row is right."),
            Stop.EARLY: _("The validation loss stopped falling, so the best weights so far are kept."),
            Stop.OVERFLOW: _(
                "The numbers overflowed: the learning rate is too high. The last usable weights are kept."
            ),
            Stop.INSEPARABLE: _(
                "No line separates the rows as the output neuron sees them, so the perceptron rule would never finish."
            ),
            Stop.FROZEN: _("The perceptron rule cannot finish with these values frozen. Unfreeze them."),
        }[self]
