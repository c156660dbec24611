import os
from argparse import Action
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from perceptron_lab.cli.terminal import print_messages
from perceptron_lab.translation import _


class SelfTestAction(Action):
    def __call__(self, *_args: Any, **_kwargs: Any) -> NoReturn:
        raise SystemExit(run_self_test())


def run_self_test() -> int:
    from perceptron_lab.gui.base.requirements import check_requirements, has_no_display

    if has_no_display():
        print_messages([_("There is no display, so the window is tested off screen.")])
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    check_requirements()

    from perceptron_lab.gui.self_test import run_checks

    failure_count = 0
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        for title, error in run_checks(Path(directory)):
            line = _("FAILED: {step}") if error else _("Passed: {step}")
            print(line.format(step=title), error, sep="\n", end="", flush=True)
            failure_count += bool(error)
    print(_("The self-test failed.") if failure_count else _("The self-test passed."))
    return 1 if failure_count else 0
