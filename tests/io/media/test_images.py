import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tagmask.errors import InputError
from tagmask.io.media.exif import turn_box, turn_pixels
from tagmask.io.media.image_header import read_header
from tagmask.io.media.images import encode_image
from tagmask.io.media.photos import read_image
from tests.folders import photo

GREY = np.linspace(0, 255, 16 * 24).reshape(16, 24).astype(np.uint8)
RGB = np.dstack([GREY] * 3)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.PNG", Image.fromarray(GREY)),
        ("palette.png", Image.fromarray(GREY).convert("P")),
        ("alpha.webp", Image.fromarray(RGB).convert("RGBA")),
        ("猫.bmp", Image.fromarray(RGB)),
        ("cmyk.jpg", Image.fromarray(RGB).convert("CMYK")),
        ("16.png", Image.fromarray(GREY * np.uint16(257))),
        ("12.tif", Image.fromarray(GREY * np.uint16(16))),
        ("float.tiff", Image.fromarray(GREY / np.float32(255))),
    ],
)
def test_kinds_of_image(tmp_path, name, image):
    image.save(tmp_path / name, quality=100) if name.endswith(("jpg", "webp")) else image.save(
        tmp_path / name
    )
    rgb = read_image(tmp_path / name)
    assert rgb.dtype == np.uint8 and np.abs(rgb - RGB.astype(int)).max() <= 2
    assert read_header(tmp_path / name).size == (24, 16)


def test_heic(tmp_path):
    pytest.importorskip("pillow_heif").from_pillow(Image.fromarray(RGB)).save(tmp_path / "a.HEIC", quality=-1)
    assert np.abs(read_image(tmp_path / "a.HEIC") - RGB.astype(int)).max() <= 2


def test_transparent_parts_are_white(tmp_path):
    Image.new("RGBA", (2, 2), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == 255).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_the_header_gives_the_upright_size(tmp_path, suffix, orientation):
    path = photo(tmp_path / f"a.{suffix}", orientation=orientation)
    header = read_header(path)
    assert header.size == ((20, 40) if orientation == 6 else (40, 20)) == read_image(path).shape[1::-1]
    assert header.orientation == orientation


@pytest.mark.parametrize("orientation", range(1, 9))
def test_masks_and_boxes_turn_as_photos_do(tmp_path, orientation):
    stored = np.zeros((6, 9), np.uint8)
    stored[1:3, 2:5] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / "a.png", exif=exif)
    upright = read_image(tmp_path / "a.png")[..., 0]
    with Image.open(tmp_path / "a.png") as image:
        assert (upright == np.asarray(ImageOps.exif_transpose(image))).all()
    assert (turn_pixels(stored, orientation) == upright).all()
    assert turn_box((2, 1, 5, 3), orientation, upright.shape[::-1]) == Image.fromarray(upright).getbbox()


@pytest.mark.parametrize(("side", "message"), [(50_000, "limit"), (10_000, "cannot hold")])
@pytest.mark.parametrize("read", [read_image, read_header])
def test_a_header_that_claims_too_much_is_refused(tmp_path, side, message, read):
    data = photo(tmp_path / "a.png").read_bytes()
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    (tmp_path / "a.png").write_bytes(data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:])
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@given(st.data())
def test_a_cut_off_file_never_passes_for_whole(tmp_path_factory, suffix, data):
    path = photo(tmp_path_factory.getbasetemp() / f"cut.{suffix}")
    assert read_header(path).whole
    whole = path.read_bytes()
    path.write_bytes(whole[: data.draw(st.integers(0, len(whole) - 30))])
    with pytest.raises(InputError, match=f"cut.{suffix}"):
        assert not read_header(path).whole
        read_image(path)


def noisy_jpeg():
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    return encode_image(Image.fromarray(pixels).resize((128, 128)), "JPEG", quality=90)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data + b"\0\0\0\x18ftypmp42" + bytes(range(256)),
        lambda data: data + data,
        lambda data: data[:-2] + bytes(range(200)) + b"\xff\x4eSEFT",  # a panorama with no end marker
        lambda data: data[:-2] + bytes(999) + data[-2:],
        lambda data: data[:-2] + b"abcdefghijkl" + data[-2:],
        lambda data: data[:20] + b"stray" + data[20:],
    ],
)
def test_trailers_and_padding_change_no_pixel(tmp_path, change):
    (tmp_path / "a.jpg").write_bytes(change(noisy_jpeg()))
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), Image.open(BytesIO(noisy_jpeg())))


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data[:2000] + data[3000:],
        lambda data: data[:2000] + bytes(1000) + data[3000:],
        lambda data: data[:2000] + b"\xff\x4e" + data[2002:],
    ],
)
def test_damage_in_the_middle_of_a_jpeg_is_named(tmp_path, change):
    (tmp_path / "a.jpg").write_bytes(change(noisy_jpeg()))
    with pytest.raises(InputError, match=r"a\.jpg: .*damaged"):
        read_image(tmp_path / "a.jpg")


def test_exif_after_the_pixels_of_a_png(tmp_path):
    data = photo(tmp_path / "a.png", orientation=6).read_bytes()
    start, end = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    (tmp_path / "a.png").write_bytes(data[:start] + data[end:-12] + data[start:end] + data[-12:])
    assert read_header(tmp_path / "a.png").size == (20, 40) == read_image(tmp_path / "a.png").shape[1::-1]
