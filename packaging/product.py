"""Product metadata shared by all installers."""

import runpy
from pathlib import Path

PACKAGING_DIRECTORY = Path(__file__).resolve().parent
ROOT = PACKAGING_DIRECTORY.parent
NAME, COMMAND = "Perceptron Lab", "perceptron-lab"
VERSION = runpy.run_path(str(ROOT / "perceptron_lab/version.py"))["VERSION"]
FILE_TYPES = {"plab": "Perceptron Lab network", "plesson": "Perceptron Lab exercise"}
