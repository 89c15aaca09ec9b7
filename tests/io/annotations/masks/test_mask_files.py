import numpy as np
import pytest
from PIL import Image

from tagmask.io.annotations.masks.mask_images import PALETTE, write_mask
from tagmask.io.datasets import read_dataset
from tagmask.io.media.clouds.ply import write_ply
from tests.folders import build, errors_in, labelme, labels_in, named, notes_in, photo

VALUES = np.zeros((20, 40), np.uint8)
VALUES[:8, :16], VALUES[8:, :16], VALUES[:, 32:] = 1, 2, 255
NAMES = np.select([VALUES == 1, VALUES == 2, VALUES == 255], ["cat", "dog", "void"], "background")
CLASSES = "background\ncat\ndog\n"
BINARY = np.where(VALUES == 1, 255, 0).astype(np.uint8)
SOFT = BINARY.copy()
SOFT[7, :16], SOFT[8, :16] = np.arange(128, 256, 8), np.arange(0, 128, 8)
COLOURS = np.zeros((256, 3), np.uint8)
COLOURS[[1, 2, 255]] = (250, 0, 10), (0, 9, 200), (1, 1, 1)

ENCODINGS = {
    "grey": {"masks/a.png": VALUES, "classes.txt": CLASSES},
    "grey as RGB": {
        "masks/a.png": np.dstack([VALUES] * 3),
        "classes.txt": "\ufeff__background__\r\ncat \r\ndog",
    },
    "red channel": {"masks/a.png": np.dstack([VALUES, VALUES * 0, VALUES * 0]), "classes.txt": CLASSES},
    "blue channel": {"masks/a.png": np.dstack([VALUES * 0, VALUES * 0, VALUES]), "classes.txt": CLASSES},
    "16-bit": {"masks/a.png": VALUES.astype(np.uint16), "classes.txt": CLASSES},
    "16-bit void": {"masks/a.tif": np.where(VALUES == 255, np.uint16(65535), VALUES), "classes.txt": CLASSES},
    "listed values": {
        "masks/a.png": VALUES * np.uint16(200),
        "classes.txt": "400: dog\n200: cat\n51000: __ignore__",
    },
    "VOC colours": {"masks/a.png": PALETTE[VALUES], "classes.txt": CLASSES},
    "CVAT": {
        "SegmentationClass/a.png": COLOURS[VALUES],
        "labelmap.txt": "# label:color_rgb:parts:actions\n"
        "dog:0,9,200::\nbackground:0,0,0::\ncat:250,0,10::\n__ignore__:1,1,1::",
    },
    "colour table": {
        "masks/a_mask.png": COLOURS[VALUES],
        "class_dict.csv": "name,r,g,b\ncat,250,0,10\ndog,0,9,200\n__ignore__,1,1,1",
    },
    "colour table from a spreadsheet": {
        "masks/a_mask.png": COLOURS[VALUES],
        "class_dict.csv": '"name";"r";"g";"b";\n"cat";250;0;10;\n;;;;\n"dog";0;9;200;\n"__ignore__";1;1;1;',
    },
    "hex": {"masks/a.bmp": COLOURS[VALUES], "classes.txt": "#fa000a cat\n#0009C8 dog\n#010101 __ignore__"},
    "Roboflow": {
        "images/a_mask.png": VALUES,
        "_classes.csv": "Pixel Value, Class\n0, background\n1, cat\n2, dog",
    },
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_same_mask(tmp_path, encoding):
    (labels,) = labels_in(build(tmp_path, "images/a.jpg", files=ENCODINGS[encoding])).values()
    assert (named(labels.mask) == NAMES).all() and labels.kinds == ("masks",)
    assert errors_in(tmp_path) == [] and sorted(read_dataset(tmp_path).names) == ["cat", "dog"]


def test_the_rows_of_an_unknown_table_are_not_taken_for_names(tmp_path):
    table = "id,name,remarks\n0,background,\n1,cat,checked\n2,dog,"
    build(tmp_path, "images/a.jpg", files={"masks/a.png": VALUES, "class_dict.csv": table})
    assert "is no table of classes" in str(errors_in(tmp_path))


def test_palette_masks_are_read_by_index_unless_the_legend_has_colours(tmp_path):
    write_mask(tmp_path / "masks/a.png", VALUES)
    assert (
        named(labels_in(build(tmp_path, "a.jpg", files={"classes.txt": CLASSES}))["a"].mask) == NAMES
    ).all()
    build(tmp_path, files={"classes.txt": "dog 0 128 0\ncat 128 0 0\n"})
    assert (named(labels_in(tmp_path)["a"].mask) == NAMES).all()


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"masks/a.png": BINARY}, "object"),
        ({"masks/a.png": BINARY > 0}, "object"),
        ({"masks/a.png": BINARY // 255}, "object"),
        ({"masks/a.jpg": BINARY}, "object"),
        ({"mask/a.png": BINARY}, "object"),
        ({"label/a.gif": BINARY}, "object"),
        ({"masks/mask_a.png": BINARY}, "object"),
        ({"masks/a.png": np.dstack([BINARY * 0] * 3 + [BINARY])}, "object"),
        ({"masks/a.png": SOFT, "classes.txt": "crack"}, "crack"),
        ({"masks/a.png": BINARY, "classes.txt": "crack"}, "crack"),
        ({"masks/a.png": BINARY, "classes.txt": "background\ncrack"}, "crack"),
        ({"masks/a.png": BINARY, "classes.txt": CLASSES, "tags.csv": "a,dog"}, "dog"),
    ],
)
def test_binary_masks(tmp_path, files, name):
    mask = labels_in(build(tmp_path, "image/a.jpg", files=files))["a"].mask
    assert (named(mask) == np.where(BINARY, name, "background")).all()


def test_a_binary_mask_with_no_tags_takes_the_only_class_and_a_black_one_needs_none(tmp_path):
    masks = {"masks/a.png": BINARY, "masks/b.png": BINARY, "masks/c.png": BINARY * 0}
    labels = labels_in(build(tmp_path, "a.jpg", "b.jpg", "c.jpg", files=masks | {"tags.csv": "a,crack"}))
    assert "crack" in named(labels["b"].mask)
    labels = labels_in(build(tmp_path, files={"tags.csv": "a,crack\nb,hole"}))
    assert "hole" in named(labels["b"].mask) and (named(labels["c"].mask) == "background").all()


@pytest.mark.parametrize(("levels", "name"), [((0, 2), "dog"), ((255, 0), "object"), ((0, 128), "cat")])
def test_grey_values_that_were_packed_into_a_palette(tmp_path, levels, name):
    image = Image.fromarray(((BINARY > 0) ^ (levels[0] > 0)).astype(np.uint8))
    image.putpalette(np.repeat(levels, 3).tolist())
    (tmp_path / "masks").mkdir()
    image.save(tmp_path / "masks/a.png")
    build(tmp_path, "a.jpg", files={} if name == "object" else {"classes.txt": CLASSES})
    assert (named(labels_in(tmp_path)["a"].mask) == np.where(BINARY, name, "background")).all()


def test_class_numbers_in_a_jpeg_are_refused(tmp_path):
    build(tmp_path, "a.jpg", files={"masks/a.jpg": BINARY // 100, "classes.txt": CLASSES})
    assert "JPEG blurs" in errors_in(tmp_path)[0]


@pytest.mark.parametrize(
    ("images", "masks"), [("{}_images", "{}_masks"), ("img_dir/{}", "ann_dir/{}"), ("{}", "{}annot")]
)
def test_a_folder_of_masks_for_each_split(tmp_path, images, masks):
    for value, split in enumerate(("train", "val"), 1):
        files = {"classes.txt": CLASSES, f"{masks.format(split)}/1.png": np.full_like(VALUES, value)}
        build(tmp_path, f"{images.format(split)}/1.jpg", files=files)
    assert [named(labels.mask)[0, 0] for labels in labels_in(tmp_path).values()] == ["cat", "dog"]


def test_a_mask_that_shows_an_untagged_class_is_noted(tmp_path):
    build(tmp_path, "a.jpg", files={"masks/a.png": VALUES, "classes.txt": CLASSES, "tags.csv": "a,cat"})
    assert "shows 'dog', which its tags omit" in notes_in(tmp_path)[0]


def test_255_is_void_if_any_mask_of_the_set_has_another_value(tmp_path):
    first = build(tmp_path / "1", "a.jpg", files={"masks/a.png": BINARY, "classes.txt": CLASSES})
    assert "does not say what class 255 is" in errors_in(first)[0]
    second = build(tmp_path / "2", "b.jpg", files={"masks/b.png": VALUES, "classes.txt": CLASSES})
    assert set(named(labels_in(first, second)["a"].mask).ravel()) == {"background", "void"}
    build(second, "a.jpg", files={"masks/a.png": BINARY})
    assert set(named(labels_in(second / "a.jpg")["a"].mask).ravel()) == {"background", "void"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"classes.txt": "background\ncat"}, "a.png: the mask value 2 has no class"),
        ({}, "add a classes.txt"),
        ({"classes.txt": "background\n\ncat\ndog"}, "classes.txt, line 2: a blank line"),
        ({"classes.txt": CLASSES, "masks/a.png": COLOURS[VALUES]}, "colour (250, 0, 10) has no class"),
        (
            {"classes.txt": CLASSES, "masks/a.png": VALUES[:10]},
            "a.png: the mask is 40x10 but the image is 40x20",
        ),
        ({"classes.txt": CLASSES, "masks/a.png": b"\x89PNG"}, "a.png: cannot be read"),
        ({"classes.txt": CLASSES, "masks/a.bmp": VALUES}, "second mask"),
    ],
)
def test_faults(tmp_path, files, message):
    (error,) = errors_in(build(tmp_path, "a.jpg", files={"masks/a.png": VALUES} | files))
    assert message in error


@pytest.mark.parametrize("drawn", ["upright", "as stored"])
def test_a_mask_follows_a_turned_photo(tmp_path, drawn):
    photo(tmp_path / "a.jpg", orientation=8)
    upright = np.asarray(Image.fromarray(VALUES).rotate(90, expand=True))
    build(tmp_path, files={"classes.txt": CLASSES, "masks/a.png": upright if drawn == "upright" else VALUES})
    assert (labels_in(tmp_path)["a"].mask.read() == upright).all()


def test_a_folder_of_masks_kept_elsewhere(tmp_path):
    build(tmp_path, "data/a.jpg", files={"data/classes.txt": CLASSES, "drawn/a.png": VALUES})
    assert (named(labels_in(tmp_path / "data", labels=tmp_path / "drawn")["a"].mask) == NAMES).all()


def test_a_clouds_label_field_counts_only_with_a_classes_txt(tmp_path):
    write_ply(tmp_path / "clouds/a.ply", np.eye(4, 3), None, {"label": np.array([0, 2, 255, -1], np.int32)})
    assert not labels_in(tmp_path)["a"]
    build(tmp_path, files={"classes.txt": CLASSES})
    assert named(labels_in(tmp_path)["a"].mask).tolist() == ["background", "dog", "void", "void"]
    assert not labels_in(tmp_path, use=["tags"])["a"]


def test_masks_of_0_and_1_beside_masks_of_0_and_255(tmp_path):
    files = {"masks/a.png": BINARY // 255, "masks/b.png": BINARY, "classes.txt": "background\ncrack"}
    for labels in labels_in(build(tmp_path, "a.jpg", "b.jpg", files=files)).values():
        assert (named(labels.mask) == np.where(BINARY, "crack", "background")).all()
    build(tmp_path, files={"masks/a.png": np.where(VALUES == 2, 0, VALUES)})  # 1 beside 255 shows it is void
    assert set(named(labels_in(tmp_path)["b"].mask).ravel()) == {"background", "void"}


@pytest.mark.parametrize("name", ["void", "Void", "ignore"])
def test_a_class_called_void_is_void_unless_it_is_the_only_one(tmp_path, name):
    files = {"masks/a.png": np.minimum(VALUES, 3), "classes.txt": CLASSES + name}
    data = read_dataset(build(tmp_path / "masks_", "a.jpg", files=files))
    assert data.names == ("cat", "dog") and (data.records[0].labels.mask.read() == VALUES).all()
    shapes = [(drawn, "polygon", [[x, 0], [x + 9, 0], [x, 9]]) for drawn, x in ((name, 0), ("cat", 20))]
    data = read_dataset(build(tmp_path / "drawn", "a.jpg", files={"a.json": labelme(*shapes)}))
    assert data.names == ("cat",) and data.records[0].labels.mask.read()[0, 0] == 255
    assert read_dataset(build(tmp_path / "drawn", files={"a.json": labelme(shapes[0])})).names == (name,)
