"""Sample files, seeded mutations and resource bombs for every supported file format."""

import io
import json
import random
import re
import struct
import tomllib
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import onnx
import tomli_w
from google.protobuf import json_format

from perceptron_lab.data.images.dataset import ImageFormat, ImageShape
from perceptron_lab.data.images.reading import is_image_source, load_images, read_new_images
from perceptron_lab.data.tables import summary
from perceptron_lab.data.tables.reading import read_table, read_text
from perceptron_lab.data.tables.writing import serialize_csv
from perceptron_lab.errors import LabError
from perceptron_lab.experiment import plab
from perceptron_lab.experiment.defaults import from_table
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.experiment.predicting import compute_predictions
from perceptron_lab.experiment.training import trained
from perceptron_lab.insight.geometry.input_slice import build_slice
from perceptron_lab.interop.export.tables import serialize_data
from perceptron_lab.interop.importing.opening import open_network
from perceptron_lab.interop.importing.sources import is_network_file
from perceptron_lab.lessons import gradebook, grading, overrides, submission
from perceptron_lab.lessons import lesson_file as lesson_file
from perceptron_lab.lessons.file_collection import CollectedFile, collect_files
from perceptron_lab.lessons.goals import Attempt
from perceptron_lab.lessons.lecture import load_lecture
from perceptron_lab.lessons.roster import read_roster
from perceptron_lab.paths import RESOURCES
from tests.support import sample_files
from tests.support.workbooks import build_workbook

KINDS = ("csv", "arff", "xlsx", "xls", "ods", "plab", "hand-in", "zip", "plesson", *sample_files.SAMPLE_BUILDERS)
_SUFFIXES = {"hand-in": "plab", "plab-2": "plab", "lecture": "plesson", "picture": "png", "marks": "json"}
_SUFFIXES |= {"image-npz": "npz", "weight-npz": "npz", "pixel-csv": "csv", "roster": "csv"}
ROWS = [["size", "colour", "kind"], *([n * 1.5, "red" if n % 3 else "파랑", "ab"[n % 2]] for n in range(12))]
CSV = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
NUMBERS = (0, -1, 1, 2, 3, 999, 10**6, 2**31, 2**32 - 1, 2**62, 2**64, 10**400)
VALUES = (*NUMBERS, 0.5, 1e308, -1e308, 5e-324, float("inf"), float("nan"), True, None, [], [[]], {})
VALUES += ("", "\0", "\ud800", "x" * 5000, "h1", "x1>y", "step", "softmax", "xor", "{0}", [0], ["a", "a"])
BYTE_TOKENS = (
    b'"',
    b"'",
    b",",
    b";",
    b"\t",
    b" ",
    b"\n",
    b"\r",
    b"\0",
    b"\\",
    b"[",
    b"{",
    b"#",
    b"%",
    b"=",
    b"\xff",
)
BYTE_TOKENS += (
    b"\xed\xa0\x80",
    b"\\ud800",
    b"1e308",
    b"-1e308",
    b"inf",
    b"NA",
    b"@data\n",
    b'sep="\n',
    b"\xef\xbb\xbf",
)


def build_zip(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def read_zip_members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def build_ods(rows, row_repeat_count=1, column_repeat_count=1):
    cell = f'<table:table-cell table:number-columns-repeated="{column_repeat_count}" '
    cells = {
        str: cell + 'office:value-type="string"><text:p><text:s text:c="1"/>{}</text:p></table:table-cell>',
        float: cell + 'office:value-type="float" office:value="{}"/>',
    }
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{row_repeat_count}">'
        + "".join(cells[type(value)].format(value) for value in row)
        + "</table:table-row>"
        for row in rows
    )
    return build_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="S">{body}</table:table>',
        }
    )


def build_xlsx():
    cells = {f"{'ABC'[c]}{r}": value for r, row in enumerate(ROWS, 1) for c, value in enumerate(row)}
    members = read_zip_members(build_workbook(S=cells))
    sheet = members["xl/worksheets/sheet1.xml"].replace(b"<sheetData>", b'<dimension ref="A1:C13"/><sheetData>')
    members["xl/worksheets/sheet1.xml"] = sheet.replace(b'"inlineStr"><is><t>red</t></is>', b'"s"><v>0</v>')
    members["xl/sharedStrings.xml"] = b'<sst count="1" uniqueCount="1"><si><t>red</t></si></sst>'
    return build_zip(members)


@cache
def load_exercise():
    return lesson_file.load_lesson(RESOURCES / "lessons" / "challenge-half-adder.plesson")


@cache
def build_samples(kind):
    if kind in sample_files.SAMPLE_BUILDERS:
        return sample_files.SAMPLE_BUILDERS[kind]()
    if kind == "csv":
        variants = (CSV, CSV.replace(",", ";").replace(".", ","), CSV.replace(",", "\t"), CSV.replace(",", " "))
        return [text.encode(encoding) for text in variants for encoding in ("utf-8", "cp949", "utf-16")]
    if kind == "arff":
        header = "@relation r\n@attribute size real\n@attribute 'c' string\n@attribute kind {a,b}\n@data\n"
        return [(header + CSV.partition("\n")[2]).encode()]
    if kind in ("xlsx", "ods"):
        return [build_xlsx() if kind == "xlsx" else build_ods(ROWS)]
    if kind == "xls":  # ROWS, and a sheet with a formula and a date, as xlwt writes them.
        return [(Path(__file__).parent / "samples" / "table.xls").read_bytes()]
    if kind == "plab":
        trained_experiment = trained(with_settings(from_table(read_text(CSV), "kind", hidden=[2]), epochs=3))
        return [plab.to_bytes(experiment) for experiment in (trained_experiment, example("xor-gates"), example("and"))]
    if kind == "hand-in":
        attempts = [Attempt(step.experiment, {}, frozenset()) for step in load_exercise().steps]
        return [submission.to_bytes(load_exercise(), submission.Student("Kim", "1"), attempts)]
    if kind == "zip":
        submission_bytes = build_samples("hand-in")[0]
        return [build_zip({"a.plab": submission_bytes, "김/b.zip": build_zip({"b.plab": submission_bytes})})]
    return [path.read_bytes() for path in sorted((RESOURCES / "lessons").glob("*.plesson"))]


def _patch_xlsx(member, old, new):
    members = read_zip_members(build_xlsx())
    assert old in members[member]
    return build_zip(members | {member: members[member].replace(old, new)})


def generate_bombs():
    """Yield (name, kind, content) for small files that demand excessive memory or time."""
    sheet, strings, last = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", b"</sheetData>"
    far = b"<v>1</v></c></row>"
    for name, member, old, new in (
        ("declared size", sheet, b"A1:C13", b"A1:XFD1048576"),
        ("declared strings", strings, b'uniqueCount="1"', b'uniqueCount="4000000000"'),
        ("far cell, other order", sheet, last, b'<row><c t="n" r="XFD1048576">' + far + last),
        ("far cell, other quotes", sheet, last, b"<row><c r = 'xfd1048576'>" + far + last),
        ("far cell first", sheet, b"<sheetData>", b'<sheetData><row><c r="BXX1000000">' + far),
        ("far row", sheet, last, b'<row r="4000000000"><c>' + far + last),
        ("cells with no reference", sheet, last, b'<row r="900000">' + b"<c/>" * 15_000 + b"<c>" + far + last),
        (
            "rows with no reference",
            sheet,
            last,
            b"<row/>" * 900_000 + b"<row>" + b"<c/>" * 15_000 + b"<c>" + far + last,
        ),
    ):
        yield name, "xlsx", _patch_xlsx(member, old, new)
    members = read_zip_members(_patch_xlsx(sheet, last, b'<row><c t="s"><v>0</v></c></row>' * 20_000 + last))
    yield (
        "one string often",
        "xlsx",
        build_zip(members | {strings: members[strings].replace(b"red", b"x" * 10**6)}),
    )
    members = read_zip_members(_patch_xlsx(sheet, last, b'<row><c r="XFD1048576">' + far + last))
    renamed = {name.replace("worksheets/", ""): xml.replace(b"worksheets/", b"") for name, xml in members.items()}
    yield "sheet elsewhere", "xlsx", build_zip(renamed)
    corner, far_corner = (struct.pack("<4H", 0xFD, 10, *index) for index in ((12, 2), (65535, 255)))
    yield "far cell", "xls", build_samples("xls")[0].replace(corner, far_corner)
    yield "repeated rows", "ods", build_ods(ROWS, row_repeat_count=10**6, column_repeat_count=30)
    yield "repeated cells", "ods", build_ods(ROWS, row_repeat_count=7000, column_repeat_count=300)
    yield "repeated text", "ods", build_ods([["x" * 10**6]], row_repeat_count=1000, column_repeat_count=10)
    spaced = {name: xml.replace(b'c="1"', b'c="2000000000"') for name, xml in read_zip_members(build_ods(ROWS)).items()}
    yield "repeated spaces", "ods", build_zip(spaced)
    yield "nesting", "plab", b'{"format":"perceptron-lab","version":1,"experiment":' + b"[" * 10**5
    yield "nesting", "plesson", b"a = " + b"[" * 10**5
    yield "dotted key", "plesson", b"a." * 10**5 + b"a = 1"
    yield "open quotes", "arff", build_samples("arff")[0] + b"'" + b"\\'" * 10**5
    yield "open names", "arff", b"@relation r\n" + b"@attribute" + b" " * 10**5 + b"\n" * 10**5
    yield "one column's name", "csv", b",".join([b"a"] * 1999) + b"\n" + b"1," * 1998 + b"1"
    yield "spaces", "csv", b"a,b;c\n" + (b"1," + b" " * 10**5 + b"2;3\n") * 3
    yield "nesting", "marks", b'{"exercises":' + b"[" * 10**5
    yield "declared size", "idx", struct.pack(">4B3I", 0, 0, 8, 3, 6, 2**32 - 1, 2**32 - 1)
    yield "declared size", "picture", b"P5 60000 60000 255 "
    for kind, old, new in (
        ("image-npz", b"(6, 8, 8)", b"(6, 99999, 99999)"),
        ("weight-npz", b"(2, 3)", b"(99999, 99999)"),
    ):
        members = read_zip_members(build_samples(kind)[0])
        padded = (old + b", }").ljust(len(new) + 3)  # The header's length is unchanged.
        yield "declared size", kind, build_zip({name: x.replace(padded, new + b", }") for name, x in members.items()})


def _mutate_bytes(content, rng):
    for _change in range(rng.choice((1, 1, 2, 5))):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice((0, 1, 1, 4, 40))
        if rng.random() < 0.3 and (numbers := list(re.finditer(rb"\d+", content))):
            (start, stop), token = rng.choice(numbers).span(), str(rng.choice(NUMBERS)).encode()
        elif rng.random() < 0.05:
            stop, token = len(content), b""
        else:
            token = rng.choice((b"", rng.randbytes(1), content[start:stop] * 2, *rng.sample(BYTE_TOKENS, 3)))
            token *= rng.choice((1, 1, 1, 1, 1, 2, 3000))
        content = content[:start] + token + content[stop:]
    return content


def _mutate_in_place(content, rng):
    """Overwrite bytes of `content` but keep its length, so that a binary format's offsets stay valid."""
    changed, offsets = bytearray(content), [index for index, byte in enumerate(content) if 0 < byte < 255]
    for _change in range(rng.choice((1, 1, 2, 5))):
        token = rng.choice((b"\0", b"\xff", b"\x7f", rng.randbytes(1))) * rng.choice((1, 1, 2, 4))
        start = max(0, rng.choice(offsets) + rng.randrange(-3, 4))
        changed[start : start + len(token)] = token
    return bytes(changed)


def _iterate_entries(tree):
    for key in list(tree) if isinstance(tree, dict) else range(min(len(tree), 3)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _iterate_entries(tree[key])


def _mutate_tree(tree, rng):
    entries = list(_iterate_entries(tree))
    (parent, key), (other, other_key) = rng.choice(entries), rng.choice(entries)
    old, sample = parent[key], rng.random()
    if sample < 0.1:
        del parent[key]
    elif sample < 0.25:
        parent[key] = json.loads(json.dumps(other[other_key]))
    elif sample < 0.5 and isinstance(old, list):
        parent[key] = old * rng.choice((0, 2, 300))
    else:
        same_type_values = [value for value in VALUES if type(value) is type(old)]
        parent[key] = rng.choice(same_type_values if same_type_values and sample < 0.85 else VALUES)
    return tree


def _mutate_onnx(content, rng):
    tree = json_format.MessageToDict(onnx.load_from_string(content))
    graph = tree["graph"]
    _mutate_tree(rng.choice([tree, *graph["node"], *graph["initializer"], *graph["input"]]), rng)
    return json_format.ParseDict(tree, onnx.ModelProto()).SerializeToString()


def build_mutated_file(kind, seed):
    rng = random.Random(f"{kind} {seed}")
    content = rng.choice(build_samples(kind))
    if rng.random() < 0.7:
        if kind in ("plab", "plab-2", "hand-in", "marks"):
            return json.dumps(_mutate_tree(json.loads(content), rng)).encode()
        if kind == "onnx" and rng.random() < 0.7:
            with suppress(json_format.ParseError, SystemError, OverflowError):  # A value that the field cannot hold.
                return _mutate_onnx(content, rng)
        if kind in ("plesson", "lecture"):
            with suppress(TypeError):  # TOML has no null.
                tree = _mutate_tree(tomllib.loads(content.decode()), rng)
                return tomli_w.dumps(tree).encode(errors="surrogatepass")
        if kind in ("xls", "idx", "picture", "onnx") or (kind.endswith("npz") and rng.random() < 0.3):
            return _mutate_in_place(content, rng)
        if kind in ("xlsx", "ods", "zip", "image-npz", "weight-npz"):
            members = read_zip_members(content)
            (name,) = rng.choices(list(members), list(map(len, members.values())))
            header_length = 128 if kind.endswith("npz") else len(members[name])
            header, rest = members[name][:header_length], members[name][header_length:]
            return build_zip(members | {name: _mutate_bytes(header, rng) + rest})
    return _mutate_bytes(content, rng)


def _process_table(path):
    table = read_table(path)
    "".join([*table.notes, *map(summary.describe_column, table.columns)]).encode()
    experiment = from_table(table, len(table.columns), hidden=[], ignore_strays=True)
    plab.from_bytes(plab.to_bytes(experiment), "again")
    serialize_csv(compute_predictions(experiment, table).rows)


def _process_experiment(path):
    experiment = plab.load(path)
    "".join(experiment.names.values()).encode()
    plab.to_bytes(experiment)
    build_slice(experiment.data)
    serialize_data(experiment)
    assert experiment.score or not experiment.fits_data
    with suppress(LabError):  # The table may not fit the network.
        serialize_csv(compute_predictions(experiment, read_text(CSV.partition("\n")[2])).rows)


def _grade_submissions(path):
    gradebook.format_csv(load_exercise(), grading.grade_files(load_exercise(), collect_files([path]))).encode()
    if path.suffix != ".zip":
        submission.from_bytes(path.read_bytes(), path.name).load_lesson(path.name)


def _process_images(path):
    (path.parent / "file-labels.idx").write_bytes(sample_files.serialize_idx(sample_files.LABELS))
    is_image_source(path), is_network_file(path)  # The window calls these to select the reader.
    with suppress(LabError):
        _process_new_images(path)
    plab.from_bytes(plab.to_bytes(from_images(load_images(path).data, hidden=[])), "again")


def _process_new_images(path):
    for image_format in (
        ImageFormat(ImageShape(28, 28, 1), "dark", True),
        ImageFormat(ImageShape(5, 4, 3), None, False),
    ):
        assert read_new_images(path, image_format).pixels.shape[1] == image_format.shape.size


def _process_network(path):
    is_network_file(path)
    plab.from_bytes(plab.to_bytes(open_network(path)[0]), "again")


def _process_roster(path):
    lesson, files = sample_files.build_grade().lesson, [CollectedFile("hw.plab", error="unreadable")]
    gradebook.format_csv(lesson, grading.grade_files(lesson, files, read_roster(path))).encode()


def _process_marks(path):
    store = overrides.load_store(path)
    grade = store.apply_overrides(sample_files.build_grade())
    gradebook.format_csv(grade.lesson, [grade]).encode()
    overrides.save_store(store, path)


def get_suffix(kind):
    return "." + _SUFFIXES.get(kind, kind)


def try_read_file(kind, content, directory):
    """Return True if `content` loads and is usable, or False on LabError. Other exceptions propagate."""
    path = directory / ("file" + get_suffix(kind))
    path.write_bytes(content)
    readers = {
        **dict.fromkeys(("plab", "plab-2"), _process_experiment),
        **dict.fromkeys(("idx", "image-npz", "pixel-csv"), _process_images),
        **dict.fromkeys(("onnx", "weight-npz"), _process_network),
        "picture": _process_new_images,
        "lecture": lambda path: load_lecture(path).to_bytes(),
        "roster": _process_roster,
        "marks": _process_marks,
        "hand-in": _grade_submissions,
        "zip": _grade_submissions,
        "plesson": lesson_file.load_lesson,
    }
    try:
        readers.get(kind, _process_table)(path)
    except LabError as error:
        str(error).encode()
        return False
    return True
