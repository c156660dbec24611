from importlib.resources import files
from pathlib import Path

RESOURCES = Path(str(files("perceptron_lab.resources")))
MANUAL = RESOURCES.parent / "docs"  # The two directories are siblings in a checkout and in an installed package.
