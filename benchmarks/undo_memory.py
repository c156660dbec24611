"""Peak memory of the window over 48 rounds of new starting weights and Step on 2-1000-1000-1 (Linux).

Run it with QT_QPA_PLATFORM=offscreen, and XDG_CONFIG_HOME and XDG_STATE_HOME set to temporary directories.
"""

import resource
import time
from dataclasses import replace

from perceptron_lab.experiment import edits
from perceptron_lab.experiment.examples import example
from perceptron_lab.gui.app import create_application
from perceptron_lab.gui.core.document import Document
from perceptron_lab.gui.main_window import MainWindow
from perceptron_lab.network.model import Network

ROUND_COUNT = 48


def main() -> None:
    application = create_application()
    document = Document(replace(example("xor"), network=Network.dense([2, 1000, 1000, 1])))
    window = MainWindow(document)
    window.show()
    for round_index in range(1, ROUND_COUNT + 1):
        document.apply_edit(edits.restarted, "Reinitialize weights")
        document.step_training()
        while document.trainer.job:
            time.sleep(0.002)
            application.processEvents()
        if round_index == 1 or round_index % 12 == 0:
            peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 10**6
            print(f"Round {round_index}: {peak_megabytes:,.0f} MB, {len(document.undo_stack.undo_entries)} undo steps")
    window.shut_down()


if __name__ == "__main__":
    main()
