from dataclasses import replace

import numpy as np

from perceptron_lab.data import truth_tables
from perceptron_lab.experiment.edits import Edit, on_network, with_data, with_rows
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.network.growth import remove_units
from perceptron_lab.numerals import format_subscript
from perceptron_lab.training.classification import classify_outputs


def flip_target(experiment: Experiment, row: int, output: int) -> Experiment:
    return with_rows(experiment, truth_tables.with_flipped_target(experiment.data, row, output))


def set_input_count(experiment: Experiment, input_count: int) -> Experiment:
    if input_count == experiment.data.inputs.shape[1]:
        return experiment
    return with_data(experiment, truth_tables.with_input_count(experiment.data, input_count))


def set_output_count(experiment: Experiment, output_count: int) -> Experiment:
    if output_count == experiment.data.targets.shape[1]:
        return experiment
    resized = with_data(experiment, truth_tables.with_output_count(experiment.data, output_count))
    # Two outputs would also fit one column of targets, as one for each class.
    extra_ids = [unit.id for unit in resized.network.outputs[output_count:]]
    return on_network(remove_units, extra_ids)(resized) if extra_ids else resized


def with_synced_targets(edit: Edit) -> Edit:
    """Wrap `edit` so that a truth table keeps one target column per output.

    A new column holds that output's predictions. The table is unchanged while outputs are still missing.
    """

    def apply_edit(before: Experiment) -> Experiment:
        after, data = edit(before), before.data
        old, new = ([unit.id for unit in state.network.outputs] for state in (before, after))
        is_paired = data.is_truth_table and len(old) == data.targets.shape[1]
        is_unconnected = any(len(before.network.get_parameters(id_)) == 1 for id_ in set(old) - set(new))
        if not is_paired or is_unconnected or len(new) in (0, len(old)):
            return after
        table = truth_tables.with_output_count(data, len(new))
        computed = classify_outputs(after.network, after.network.compute_outputs(after.inputs), False)
        columns = dict(zip(new, computed.T, strict=True)) | dict(zip(old, data.targets.T, strict=True))
        default_names = {"y", *("y" + format_subscript(n + 1) for n in range(truth_tables.MAX_OUTPUTS))}
        custom_names = {
            id_: name for id_, name in zip(old, data.target_names, strict=True) if name not in default_names
        }
        names = tuple(custom_names.get(id_, name) for id_, name in zip(new, table.target_names, strict=True))
        targets = np.column_stack([columns[id_] for id_ in new]).astype(np.float64)
        return with_rows(after, replace(table, targets=targets, target_names=names))

    return apply_edit
