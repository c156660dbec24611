"""Time the marking of a class of 80 with its gradebook and feedback PDFs. The target is 10 s in all.

python benchmarks/marking.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))
from tests.support.classroom import write_class  # noqa: E402


def time_command(*arguments: str | Path) -> float:
    """Return the seconds that `perceptron-lab mark` takes in a new process, including its start."""
    start_time = time.perf_counter()
    command = [sys.executable, "-m", "perceptron_lab", "mark", *arguments]
    subprocess.run(command, check=True, cwd=ROOT, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start_time


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        exercise, roster, archive = write_class(directory)
        arguments = exercise, archive, "--roster", roster, "--gradebook", directory / "gradebook.csv"
        print(f"Marking and gradebook: {time_command(*arguments):.1f} s")
        seconds = time_command(*arguments, "--feedback", directory / "feedback")
        print(f"With {len(list(directory.glob('feedback/*.pdf')))} feedback PDFs: {seconds:.1f} s")


if __name__ == "__main__":
    main()
