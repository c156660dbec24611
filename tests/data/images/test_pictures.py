import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw
from scipy import ndimage

from perceptron_lab.data.images.centering import center_image, infer_format
from perceptron_lab.data.images.dataset import ImageFormat, ImageShape
from perceptron_lab.data.images.digits import MNIST_FORMAT
from perceptron_lab.data.images.reading import read_images, read_new_images
from tests.support.images import IMAGES, write_pictures


def compute_best_correlation(actual, expected):
    """Allow for the rounding of the center of mass to a whole pixel."""
    shifted = (np.roll(actual, (down - 1, right - 1), (0, 1)) for down, right in np.ndindex(3, 3))
    return max(np.corrcoef(image.ravel(), expected.ravel())[0, 1] for image in shifted)


def test_mnist_digits_are_nearly_unchanged_in_either_polarity():
    for image in np.delete(IMAGES, 17, axis=0):  # The box of that one includes a speck, which is removed.
        assert compute_best_correlation(center_image(image), image) > 0.95
        np.testing.assert_array_equal(center_image(255 - image), center_image(image))


def test_thin_off_center_stroke_is_boxed_centered_and_widened():
    picture = Image.new("L", (900, 500), 255)
    ImageDraw.Draw(picture).line([(600, 50), (800, 50), (680, 400)], 0, 2)
    image = center_image(np.asarray(picture))
    assert np.count_nonzero(image.any(axis=1)) == 20
    assert ndimage.center_of_mass(image) == pytest.approx((14, 14), abs=0.5)
    assert 50 < np.count_nonzero(image > 127) < 100


def test_blank_picture_is_reported(tmp_path):
    Image.new("RGB", (50, 40), "ivory").save(tmp_path / "a.png")
    pixels, _names, notes = read_new_images(tmp_path / "a.png", MNIST_FORMAT)
    assert not pixels.any() and "a.png is blank" in notes[0]


def save_photograph(mask, path):
    paper = np.linspace(130, 230, mask.shape[1]) + np.random.default_rng(0).normal(0, 4, mask.shape)
    paper[20:23, 300:303] = 40  # A speck.
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(paper * (1 - mask / 320)).astype(np.uint8)).convert("RGB").save(path, "JPEG", exif=exif)


@pytest.mark.parametrize(
    "save_picture",
    [
        save_photograph,
        lambda mask, path: Image.fromarray(np.dstack([0 * mask] * 3 + [mask])).save(path),
        lambda mask, path: Image.fromarray(np.dstack([0 * mask + 255, mask])).save(path),
        lambda mask, path: Image.fromarray(60_000 - 200 * mask.astype(np.uint16)).save(path),
        lambda mask, path: Image.fromarray(mask < 128).save(path),
    ],
    ids=["rotated-photograph", "black-on-transparent", "white-on-transparent", "16-bit", "1-bit"],
)
def test_pictures_of_a_digit_become_that_digit(tmp_path, save_picture):
    for image in IMAGES[2:5]:
        enlarged = np.asarray(Image.fromarray(image).resize((168, 168), Image.Resampling.BILINEAR))
        save_picture(np.pad(enlarged, ((90, 10), (15, 160))), tmp_path / "a.png")
        actual = read_new_images(tmp_path / "a.png", MNIST_FORMAT).pixels.reshape(28, 28)
        assert compute_best_correlation(actual, image) > 0.85


def test_training_pictures_are_prepared_identically_for_prediction(tmp_path):
    rng = np.random.default_rng(0)
    images = [rng.integers(0, 256, (*rng.integers(20, 90, 2), 3), np.uint8) for _index in range(6)]
    data = read_images(write_pictures(tmp_path, images, "aaabbb"))
    np.testing.assert_array_equal(read_new_images(tmp_path, data.image_format).pixels, data.pixels)


def test_image_set_is_inverted_to_match_the_training_background(tmp_path):
    np.savez(tmp_path / "a.npz", images=255 - IMAGES)
    pixels, _file_names, notes = read_new_images(tmp_path / "a.npz", MNIST_FORMAT)
    np.testing.assert_array_equal(pixels.reshape(IMAGES.shape), IMAGES)
    assert "inverted" in notes[0]


def test_color_pictures_on_white_keep_their_colors(tmp_path):
    images = np.stack([np.full_like(IMAGES, 255), 255 - IMAGES, 255 - IMAGES], axis=3)
    image_format = infer_format(images)
    Image.fromarray(images[0]).save(tmp_path / "a.png")
    assert image_format.is_inverted
    np.testing.assert_array_equal(read_new_images(tmp_path / "a.png", image_format).pixels[0], images[0].ravel())


def test_picture_is_inverted_to_match_the_training_background(tmp_path):
    Image.fromarray(255 - IMAGES[0]).save(tmp_path / "a.png")
    for background, expected in (("dark", IMAGES[0]), ("light", 255 - IMAGES[0]), (None, 255 - IMAGES[0])):
        pixels = read_new_images(tmp_path / "a.png", ImageFormat(ImageShape(28, 28), background)).pixels
        np.testing.assert_array_equal(pixels.reshape(28, 28), expected)
