import pickle

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import tagmask
from tagmask.errors import InputError
from tagmask.io.annotations.masks.mask_images import PALETTE
from tagmask.io.media.tiff import tiff_files
from tagmask.io.media.tiff.tiled_tiff import TiledTiff
from tagmask.io.media.windows import Windows, georeference_of, pixel_size_of

RGB = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)
PLANES = np.moveaxis(RGB, 2, 0)
LAYOUTS = {
    "one strip": (RGB, {}),
    "strips": (RGB, {"compression": "lzw", "rowsperstrip": 8, "predictor": True}),
    "tiles": (RGB, {"compression": "zlib", "tile": (32, 16), "bigtiff": True}),
    "raw tiles": (RGB, {"tile": (16, 32)}),
    "planar": (PLANES, {"photometric": "rgb", "planarconfig": "separate", "tile": (32, 32)}),
    "big-endian": (RGB * np.uint16(257), {"byteorder": ">"}),
    "imagej": (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}}),
    "ome": (
        PLANES,
        {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}, "compression": "zstd"},
    ),
    "a page a row": (RGB, {"photometric": "minisblack"}),
}


def record_of(path, values, **options):
    tifffile.imwrite(path, values, **options)
    (record,) = tagmask.load(path).records
    return record


def windows_of(shape):
    ends = [st.lists(st.integers(0, size), min_size=2, max_size=2, unique=True) for size in shape]
    return st.tuples(*(end.map(lambda pair: slice(*sorted(pair))) for end in ends))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_window_of_any_layout(tmp_path, layout):
    record = record_of(tmp_path / "a.tif", LAYOUTS[layout][0], **LAYOUTS[layout][1])
    np.testing.assert_array_equal(record.read().rgb, RGB)
    windows = pickle.loads(pickle.dumps(Windows(record)))
    assert windows.shape == (70, 90)

    @settings(max_examples=15)
    @given(windows_of((70, 90)))
    def compare(window):
        np.testing.assert_array_equal(windows[window], RGB[window])

    compare()


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", "group4"), ("P", None), ("CMYK", "tiff_lzw"), ("YCbCr", "jpeg"), ("L", "packbits")],
)
def test_other_kinds_of_colour_read_as_in_pillow(tmp_path, mode, compression):
    smooth = Image.fromarray(RGB[:4, :4]).resize((90, 70))
    smooth.convert(mode).save(tmp_path / "a.tif", compression=compression)
    with Image.open(tmp_path / "a.tif") as image:
        expected = np.array(image.convert("RGB"), int)
    (record,) = tagmask.load(tmp_path).records
    assert np.abs(record.read().rgb - expected).max() <= 2
    assert np.abs(Windows(record)[9:30, 40:] - expected[9:30, 40:]).max() <= 2


def test_a_stacks_pages_are_scenes_and_its_channels_bands(tmp_path):
    stack = np.stack([PLANES + np.uint8(n) for n in range(4)])
    tifffile.imwrite(tmp_path / "z.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    options = {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CTYX"}}
    tifffile.imwrite(tmp_path / "t.tif", stack.swapaxes(0, 1), **options)
    pages = [Image.fromarray(RGB + np.uint8(n)) for n in range(4)]
    pages[0].save(tmp_path / "p.tif", save_all=True, append_images=pages[1:])
    (tmp_path / "tags.csv").write_text("image,tags\nz.tif,cell\nt/000002,dust\n")
    data = tagmask.load(tmp_path, step=2)
    assert [r.id for r in data.records] == [f"{name}/{n:06d}" for name in "ptz" for n in (0, 2)]
    assert [r.labels.tags for r in data.records] == [None, None, None, {"dust"}, {"cell"}, {"cell"}]
    assert all((scene.rgb == RGB + np.uint8(scene.id[-1])).all() for scene in data)
    assert len({record.fingerprint for record in data.records}) == 2


def test_an_unmarked_thumbnail_is_no_scene(tmp_path):
    pages = [Image.fromarray(RGB), Image.fromarray(RGB).resize((18, 14))]
    pages[0].save(tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    assert [(scene.id, scene.shape) for scene in tagmask.load(tmp_path)] == [("a", (70, 90))]


def test_a_window_decodes_only_its_tiles_and_passes_the_limit_for_whole_pictures(tmp_path):
    tile = np.full((512, 512), 7, np.uint8)
    large = TiledTiff((12_000, 12_000))
    large[6144:6656, 512:1024] = tile
    large.save(tmp_path / "a.tif")
    (record,) = tagmask.load(tmp_path).records
    with pytest.raises(InputError, match="limit"):
        record.read()
    windows = Windows(record)
    assert windows[6000:6200, 500:600].sum() == 56 * 88 * 3 * 7
    assert len(windows._tiff._kept) == 4


@pytest.mark.parametrize("pyramid", [False, True])
def test_an_overview(tmp_path, pyramid, monkeypatch):
    monkeypatch.setattr("tagmask.io.media.windows.BLOCK", 50)
    large = RGB.repeat(4, 0).repeat(4, 1)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(large * (not pyramid), tile=(64, 64), metadata=None)
        for step in (2, 4, 8) if pyramid else ():
            file.write(large[::step, ::step], tile=(32, 32), subfiletype=1, metadata=None)
    (record,) = tagmask.load(tmp_path).records
    np.testing.assert_array_equal(Windows(record).overview(70 * 90), RGB)


def test_other_formats_have_windows_too(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    windows = Windows(tagmask.load(tmp_path).records[0])
    np.testing.assert_array_equal(windows[60:99, :5], RGB[60:, :5])
    assert (windows.overview(70).shape, windows.georeference, windows.pixel_size) == ((7, 9, 3), None, None)


def geo_tags(scale, corner, *keys):
    directory = [1, 1, 0, len(keys), *(n for key, value in keys for n in (key, 0, 1, value))]
    return [
        (33550, "d", 3, (scale, scale, 0)),
        (33922, "d", 6, (0, 0, 0, *corner, 0)),
        (34735, "H", len(directory), directory),
        (34737, "s", 0, "a name|"),
    ]


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"extratags": geo_tags(0.5, (5e5, 5e6), (1024, 1), (3072, 32633))}, (0.5, 0.5)),
        ({"extratags": geo_tags(2, (5e5, 5e6), (1024, 1), (3072, 2263), (3076, 9003))}, (0.6096, 0.6096)),
        ({"extratags": geo_tags(1, (0, 8399738), (1024, 1), (3072, 3857))}, (0.5, 0.5)),
        ({"extratags": geo_tags(1e-5, (10, 60), (1024, 2), (2048, 4326))}, (0.5580, 1.1141)),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}}, (0.25e-6, 0.5e-6)),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3}}, (0.2e-6, 0.3e-6)),
        ({"resolution": (300, 300)}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0, "PhysicalSizeY": 0}}, None),
        ({"ome": True, "metadata": {"PhysicalSizeX": "0,5", "PhysicalSizeY": "0,5"}}, None),
        ({"extratags": geo_tags(0, (5e5, 5e6), (1024, 1), (3072, 32633))}, None),
    ],
)
def test_pixel_sizes(tmp_path, options, size):
    assert pixel_size_of(record_of(tmp_path / "a.tif", RGB, **options)) == (
        size and pytest.approx(size, rel=1e-3)
    )


@pytest.mark.parametrize(("dtype", "palette"), [(np.uint8, PALETTE), (np.uint32, None)])
def test_a_tiled_mask_keeps_its_windows_and_its_place(tmp_path, dtype, palette):
    tags = geo_tags(0.5, (5e5, 5e6), (1024, 1), (1025, 2), (3072, 32633))
    place = georeference_of(record_of(tmp_path / "a.tif", RGB, extratags=tags))
    assert (place.transform, place.epsg) == ((0.5, 0, 5e5 - 0.25, 0, -0.5, 5e6 + 0.25), 32633)
    mask, expected = TiledTiff((700, 1100), dtype), np.zeros((700, 1100), dtype)
    for n, window in enumerate([np.s_[500:, 400:1030], np.s_[:513, :600], np.s_[10:20, 511:513]]):
        mask[window] = expected[window] = np.random.default_rng(n).integers(0, 9, expected[window].shape)
    np.testing.assert_array_equal(mask[300:600, 9:], expected[300:600, 9:])
    mask.save(tmp_path / "mask.tif", place, palette)
    with Image.open(tmp_path / "mask.tif") as image:
        np.testing.assert_array_equal(image, expected)
    assert georeference_of(tagmask.load(tmp_path / "mask.tif").records[0]) == place


@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "tile": (32, 32)}])
def test_a_damaged_tiff_gives_pixels_or_a_message(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", RGB, **options)
    whole = (tmp_path / "a.tif").read_bytes()
    for length in (5, 100, len(whole) - 9):
        (tmp_path / "a.tif").write_bytes(whole[:length])
        assert "a.tif: cannot be read" in str(tagmask.check(tmp_path).errors[0])
    for at in range(8, 200, 3):
        (tmp_path / "a.tif").write_bytes(whole[:at] + b"\xee" + whole[at + 1 :])
        try:
            assert tagmask.load(tmp_path)[0].rgb.dtype == np.uint8
        except InputError as error:
            assert "a.tif" in str(error)


def test_a_tiff_past_the_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    monkeypatch.setattr(tiff_files, "MAX_WINDOWED_PIXELS", 1000)
    tifffile.imwrite(tmp_path / "a.tif", RGB)
    assert "90x70x3 is more than the limit" in str(tagmask.check(tmp_path).errors[0])
