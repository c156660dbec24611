"""Small valid image sets, networks, lectures and class files, for the fuzzer and the monkey."""

import gzip
import io
import struct
from functools import cache

import numpy as np
from msgspec import json, structs
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from perceptron_lab.data.images.centering import infer_format
from perceptron_lab.data.images.dataset import ImageDataset
from perceptron_lab.experiment import kept_runs, plab
from perceptron_lab.experiment.edits import with_settings
from perceptron_lab.experiment.examples import example
from perceptron_lab.experiment.image_defaults import from_images
from perceptron_lab.experiment.training import trained
from perceptron_lab.interop.export.onnx_model import serialize_onnx
from perceptron_lab.lessons import grading
from perceptron_lab.lessons.file_collection import CollectedFile
from perceptron_lab.lessons.lecture import Lecture, Slide
from perceptron_lab.lessons.overrides import Override, OverrideStore
from perceptron_lab.lessons.slide_view import SlideView, SweepView
from tests.support import classroom

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 8), np.uint8)
LABELS = np.arange(6, dtype=np.uint8) % 3
_PICTURE_VARIANTS = "PNG:L PNG:RGBA PNG:I;16 JPEG:RGB JPEG:CMYK BMP:P GIF:P TIFF:F TIFF:RGB WEBP:RGBA PPM:1"


def serialize_idx(array, type_code=8):
    return struct.pack(f">4B{array.ndim}I", 0, 0, type_code, array.ndim, *array.shape) + array.tobytes()


def serialize_npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def build_idx_samples():
    content = serialize_idx(PIXELS)
    return [content, gzip.compress(content, mtime=0), serialize_idx((PIXELS / 255).astype(">f4"), 0x0D)]


def build_image_npz_samples():
    colors, names = np.stack([PIXELS] * 3, axis=-1) / np.float32(255), np.array(["a", "b", "고"])[LABELS]
    return [
        serialize_npz(images=PIXELS, labels=LABELS),
        serialize_npz(x_train=colors, y_train=names, x_test=colors[:2], y_test=names[:2]),
        serialize_npz(x=PIXELS.reshape(6, -1), y=np.eye(3)[LABELS]),
    ]


def build_pixel_csv_samples():
    rows = [["label", *(f"pixel{index}" for index in range(64))], *np.c_[LABELS, PIXELS.reshape(6, -1)].tolist()]
    unnamed_rows = np.c_[np.tile(PIXELS, (1, 2, 2)).reshape(6, -1), LABELS].tolist()
    named, unnamed = ("\n".join(",".join(map(str, row)) for row in x).encode() for x in (rows, unnamed_rows))
    return [named, unnamed, gzip.compress(named, mtime=0)]


def build_picture_samples():
    samples, exif = [], Image.Exif()
    exif[0x0112] = 6  # Orientation: rotated by 90°.
    for variant in _PICTURE_VARIANTS.split():
        (file_format, mode), file = variant.split(":"), io.BytesIO()
        Image.fromarray(PIXELS[0]).convert(mode).save(file, file_format, exif=exif.tobytes())
        samples.append(file.getvalue())
    return samples


def build_weight_npz_samples():
    first, second = PIXELS[0, :2, :3] / 255, PIXELS[1, :3, :2] / 255
    return [
        serialize_npz(W1=first, b1=np.ones(3), W2=second, b2=np.zeros(2)),
        serialize_npz(w0=first.T.astype(np.float32), b0=np.ones((3, 1))),
    ]


def build_onnx_samples():
    arrays = {"w": PIXELS[0, :3, :2], "b": LABELS[:3], "v": PIXELS[1, :3, :2]}
    constants = [numpy_helper.from_array(array / np.float32(255), name) for name, array in arrays.items()]
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"], axis=1),
        helper.make_node("Gemm", ["flat", "w", "b"], ["sum"], transB=1, alpha=1.0),
        helper.make_node("Relu", ["sum"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "v"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["y"], axis=-1),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", 2]) for name in "xy")
    model = helper.make_model(helper.make_graph(nodes, "network", [x], [y], constants))
    return [model.SerializeToString(), *(serialize_onnx(example(name)) for name in ("xor-gates", "spiral"))]


@cache
def _build_version_2_experiments():
    images = PIXELS[..., None]
    data = ImageDataset.from_pixels(images, LABELS.astype(int), ["a", "b", "c"], infer_format(images), None)
    return kept_runs.keep_run(trained(with_settings(example("xor"), epochs=3))), from_images(data, hidden=[2])


def build_version_2_samples():
    return [plab.to_bytes(experiment) for experiment in _build_version_2_experiments()]


def build_lecture_samples():
    first, second = (Slide.from_experiment(x).with_caption("$w_1 x$ 한글") for x in _build_version_2_experiments())
    sweep = SweepView(vary={"optimizer": "sgd,adam"}, seeds=2)
    views = (
        SlideView(maximize="network", neurons=["h1"], row=1, axes=[1, 2], playback=0.5, point=[0.5, 0.5]),
        SlideView(link="x1>h1", fixed_inputs=[(1, 0.5)], decimals=2, sweep=sweep),
    )
    slides = [Slide(structs.replace(first.step, view=view), first.experiment) for view in views]
    return [Lecture("강의", (*slides, second)).to_bytes()]


def build_roster_samples():
    texts = (
        "First name,Last name,ID number,Email address\n민준,김,027000,a@example.edu\nAda,Byron,7,b@example.edu\n",
        'Student,ID,SIS User ID,SIS Login ID,Section\nPoints Possible,,,,\n"Kim, Min",5,027000,kim,A\n',
        "김민준\t027000\n이민준\t027001\n",
    )
    return [text.encode(encoding) for text in texts for encoding in ("utf-8", "cp949", "utf-16")]


@cache
def build_grade():
    """Return the grade of the first student of `classroom`."""
    lesson = classroom.build_backpropagation_exercise()
    content = classroom.build_submission(lesson, classroom.STUDENTS[0])
    return grading.grade_files(lesson, [CollectedFile("hw.plab", content)])[0]


def build_marks_samples():
    store = OverrideStore()
    for goal_index in (None, 0):
        store.set_override(build_grade(), goal_index, Override(0.5, "부호"))
    return [json.encode(store)]


SAMPLE_BUILDERS = {
    "idx": build_idx_samples,
    "image-npz": build_image_npz_samples,
    "pixel-csv": build_pixel_csv_samples,
    "picture": build_picture_samples,
    "onnx": build_onnx_samples,
    "weight-npz": build_weight_npz_samples,
    "plab-2": build_version_2_samples,
    "lecture": build_lecture_samples,
    "roster": build_roster_samples,
    "marks": build_marks_samples,
}
