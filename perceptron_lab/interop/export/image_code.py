"""The parts of an exported PyTorch script that are specific to images."""

import base64
import zlib

from perceptron_lab.data.images.dataset import PIXEL_SCALE, ImageFormat, Pixels
from perceptron_lab.interop.export.source import format_comment, format_function
from perceptron_lab.translation import _

_CHUNK_BYTES = 57 << 14  # Whole lines of base64. Encoding holds the GIL for one chunk.


def format_pixels(name: str, pixels: Pixels) -> str:
    """Return source that assigns `pixels` to `name`. As decimal text they would be several times larger."""
    content = zlib.compress(pixels, level=1)
    chunks = (base64.encodebytes(content[i : i + _CHUNK_BYTES]).decode() for i in range(0, len(content), _CHUNK_BYTES))
    return "".join(
        [
            f'{name} = np.frombuffer(zlib.decompress(base64.b64decode("""\n',
            *chunks,
            f'""")), np.uint8).reshape{pixels.shape}',
        ]
    )


def format_shift_function(image_format: ImageFormat, max_shift: int) -> str:
    (height, width, channels), fill_value = image_format.shape, PIXEL_SCALE * image_format.is_inverted
    body = [
        format_comment(_("Each epoch moves each training image by up to this many pixels. Test images never move.")),
        "margins = [(0, 0), (max_shift, max_shift), (max_shift, max_shift), (0, 0)]",
        f"padded = np.pad(x.reshape(-1, {height}, {width}, {channels}), margins, constant_values={fill_value})",
        "offsets = torch.randint(2 * max_shift + 1, (len(x), 2)).tolist()",
        f"return [image[i : i + {height}, j : j + {width}].ravel() for image, (i, j) in zip(padded, offsets)]",
    ]
    return format_function(f"shift_images(x, max_shift={max_shift})", body)
