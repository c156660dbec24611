"""The .plab file format: one complete experiment as JSON."""

from collections.abc import Iterator
from dataclasses import replace
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import msgspec

from perceptron_lab.data.dataset import Dataset
from perceptron_lab.errors import LabError
from perceptron_lab.experiment.conversion import Model, as_experiment
from perceptron_lab.experiment.model import Experiment
from perceptron_lab.experiment.plab import schema
from perceptron_lab.experiment.plab.compression import count_decompressed_bytes
from perceptron_lab.experiment.plab.deserialization import (
    check_kept_run,
    get_item,
    unpack_answers,
    unpack_arrangement,
    unpack_experiment,
    unpack_scores,
)
from perceptron_lab.experiment.plab.serialization import (
    encode_json,
    get_required_version,
    pack_answers,
    pack_experiment,
    pack_scores,
    pack_series,
    pack_table_format,
)
from perceptron_lab.files import as_path, check_output_size, parse_json, read_bytes, write_atomically
from perceptron_lab.translation import _

SUFFIX = ".plab"
MAX_BYTES = 10**9
_EXPORT_SUFFIXES = (".py", ".onnx", ".png", ".svg", ".gif", ".csv")


def save(experiment: Model, path: Path | str) -> None:
    experiment = as_experiment(experiment)
    if as_path(path).suffix.lower() in _EXPORT_SUFFIXES:
        message = _("path must name a .plab file; got {path}. Convert that file with “perceptron-lab export”.")
        raise LabError(message.format(path=path))
    write_atomically(path, to_bytes(experiment))


def load(path: Path | str) -> Experiment:
    return from_bytes(read_bytes(path, MAX_BYTES), str(path))


def to_bytes(experiment: Experiment, **extras: Any) -> bytes:
    """Serialize `experiment`, with `extras` as additional top-level keys."""
    version = get_required_version(experiment)
    content = {"format": schema.FORMAT, "version": version, **extras} | _pack_content(experiment)
    if experiment.kept_runs:
        content["runs"] = list(_pack_kept_runs(experiment))
    data = encode_json(content)
    check_output_size(data, MAX_BYTES)
    return data


def _pack_content(experiment: Experiment, includes_data: bool = True) -> dict[str, Any]:
    content: dict[str, Any] = {"experiment": pack_experiment(experiment, includes_data)}
    if answers := pack_answers(experiment):  # At the top level, where earlier releases ignore it.
        content["figures"] = answers
    if includes_data and (table_format := pack_table_format(experiment)):
        content["table_format"] = table_format
    if series := pack_series(experiment):
        content["series"] = series
    if experiment.arrangement:
        content["arrangement"] = msgspec.to_builtins(experiment.arrangement)
    if scores := pack_scores(experiment):
        content["scores"] = scores
    return content


def _pack_kept_runs(experiment: Experiment) -> Iterator[dict[str, Any]]:
    """Yield each kept run's content. `data_from` is 0 for the data of `experiment`, or an earlier run's number."""
    owners = {experiment.data: 0}
    for number, run in enumerate(experiment.kept_runs, 1):
        owner = owners.setdefault(run.data, number)
        yield _pack_content(run) if owner == number else _pack_content(run, includes_data=False) | {"data_from": owner}


def from_bytes(data: bytes, name: str) -> Experiment:
    return unpack_content(parse_content(data, name), name)


def parse_content(data: bytes, name: str) -> dict[str, Any]:
    """Parse `data`, and check its format and version. `name` is the file name for error messages."""
    format_error = LabError(_("{name} is not a Perceptron Lab file.").format(name=name))
    try:
        content = parse_json(data)
    except ValueError as error:
        if schema.FORMAT.encode() in data[:200]:
            raise _create_damage_error(name, _describe_syntax_error(data, error)) from None
        raise format_error from None
    if not isinstance(content, dict) or content.get("format") != schema.FORMAT:
        raise format_error
    version = content.get("version")
    if not isinstance(version, int) or version < 1:
        raise _create_damage_error(name, _("it has no version number"))
    if version > schema.VERSION:
        raise LabError(_("{name} was saved by a newer Perceptron Lab. Update the app to open it.").format(name=name))
    try:
        is_too_large = count_decompressed_bytes(content) > MAX_BYTES
    except ValueError as error:
        raise _create_damage_error(name, error) from None
    if is_too_large:
        message = _("{path} is larger than the limit of {maximum:,} MB.")
        raise LabError(message.format(path=name, maximum=MAX_BYTES // 10**6))
    return content


def unpack_content(content: dict[str, Any], name: str) -> Experiment:
    try:
        experiments = [_unpack_run(content)]
        for index, entry in enumerate(msgspec.convert(content.get("runs", []), list[dict[str, Any]])):
            owner = msgspec.convert(entry.get("data_from"), schema.Count | None)
            data = None if owner is None else get_item(experiments, owner, f"runs[{index}].data_from").data
            experiments.append(check_kept_run(_unpack_run(entry, data), f"runs[{index}]"))
        return replace(experiments[0], kept_runs=tuple(experiments[1:]))
    except UnicodeError:
        raise _create_damage_error(name, _("a name in it is not readable text")) from None
    except RecursionError:
        raise _create_damage_error(name, _("it is nested too deeply")) from None
    except ValueError as error:  # Both msgspec's errors and ours.
        raise _create_damage_error(name, error) from None


def _unpack_run(content: dict[str, Any], shared_data: Dataset | None = None) -> Experiment:
    record = msgspec.convert(content.get("experiment"), schema.ExperimentRecord, str_keys=True)
    answers = msgspec.convert(content.get("figures", []), list[schema.AnswerRecord])
    table_format = msgspec.convert(content.get("table_format"), schema.TableFormatRecord | None)
    series = msgspec.convert(content.get("series", {}), dict[str, schema.Array])
    msgspec.json.encode((record, answers, table_format))  # Reject lone surrogates.
    arrangement = unpack_arrangement(content.get("arrangement", {}))
    experiment = unpack_answers(unpack_experiment(record, table_format, series, shared_data), answers)
    return replace(unpack_scores(experiment, content.get("scores")), arrangement=arrangement)


def _describe_syntax_error(data: bytes, error: ValueError) -> str:
    line = error.lineno if isinstance(error, JSONDecodeError) else 1
    if isinstance(error, UnicodeDecodeError):
        line = data.count(b"\n", 0, error.start) + 1
    return _("it is cut short or broken at line {line}. Try another copy of it").format(line=line)


def _create_damage_error(name: str, cause: object) -> LabError:
    text = str(cause).encode(errors="replace").decode()  # It may quote the file.
    return LabError(_("{name} is damaged and was not opened: {cause}.").format(name=name, cause=text.rstrip(".")))
