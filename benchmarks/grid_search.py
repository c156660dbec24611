"""Time a grid search from a cold process, with our MLPClassifier and with scikit-learn's.

python benchmarks/grid_search.py [wine] [breast_cancer] [iris]
"""

import json
import subprocess
import sys
import time

SEARCH = """
import json, sys, warnings
from importlib import import_module
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

warnings.simplefilter("ignore")
x, y = getattr(datasets, "load_" + sys.argv[2])(return_X_y=True)
x_train, x_test, y_train, y_test = train_test_split(x, y, stratify=y, random_state=0)
pipeline = make_pipeline(StandardScaler(), import_module(sys.argv[1]).MLPClassifier(max_iter=500, random_state=0))
grid = {
    "mlpclassifier__hidden_layer_sizes": [(16,), (64,), (32, 16)],
    "mlpclassifier__alpha": [0.0001, 0.01, 1],
    "mlpclassifier__learning_rate_init": [0.001, 0.003, 0.01],
    "mlpclassifier__batch_size": [32, "auto"],
}
search = GridSearchCV(pipeline, grid, cv=5).fit(x_train, y_train)
print(json.dumps([search.cv_results_["mean_test_score"].mean(), search.best_score_, search.score(x_test, y_test)]))
"""


def time_search(module: str, table: str) -> float:
    start_time = time.perf_counter()
    mean, best, test = json.loads(subprocess.check_output([sys.executable, "-c", SEARCH, module, table]))
    seconds = time.perf_counter() - start_time
    print(f"{table:14} {module:24} {seconds:6.1f} s   grid mean {mean:.3f}   best {best:.3f}   test {test:.3f}")
    return seconds


if __name__ == "__main__":
    for table in sys.argv[1:] or ["wine", "breast_cancer"]:
        ours, theirs = (time_search(module, table) for module in ("perceptron_lab.sklearn", "sklearn.neural_network"))
        print(f"{theirs / ours:.1f}× faster")
