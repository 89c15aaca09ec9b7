from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as reference

from tagmask.errors import InputError
from tagmask.io.annotations.run_lengths import RunLengths, decode_brush, decode_coco_counts

MASKS = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9))


@given(MASKS, st.integers(1, 40))
def test_coco_strings_decode_as_pycocotools_encodes_them(mask, scale):
    mask = mask.repeat(scale, axis=0)
    text = reference.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    assert (
        RunLengths(
            decode_coco_counts(text, mask.shape[1], len(mask)), mask.shape[1], len(mask), by_column=True
        ).patch()
        == mask
    ).all()


@given(st.text(st.characters(min_codepoint=40, max_codepoint=120), max_size=20))
def test_any_string_gives_a_mask_of_the_stated_size_or_a_message(text):
    try:
        assert RunLengths(decode_coco_counts(text, 3, 4), 3, 4).patch().shape == (4, 3)
    except InputError as error:
        assert "run lengths" in str(error)


@given(MASKS, st.integers(-10, 12), st.integers(-10, 12))
def test_a_patch_is_clipped_to_the_canvas(mask, left, top):
    large = np.zeros((40, 40), np.uint8)
    large[10 + top :, 10 + left :][: len(mask), : mask.shape[1]] = mask
    canvas = np.zeros((8, 8), np.uint8)
    RunLengths.of(mask, left, top).paint(canvas, 1)
    assert (canvas == large[10:18, 10:18]).all()


def encode_brush(mask, literal):
    values = (mask.ravel().repeat(4) * 255).tolist()
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}"
    for value, run in groupby(values):
        length = len(list(run))
        bits += f"{not literal:b}11{length - 1:016b}" + f"{value:08b}" * (length if literal else 1)
    return [int(bits[at : at + 8].ljust(8, "0"), 2) for at in range(0, len(bits), 8)]


@given(MASKS, st.booleans())
def test_brush_strokes(mask, literal):
    data = encode_brush(mask, literal)
    assert (decode_brush(data, mask.shape[1], len(mask)) == mask).all()
    with pytest.raises(InputError, match="cut off"):
        decode_brush(data[:-2], mask.shape[1], len(mask))


def test_a_huge_size_is_refused_before_it_is_allocated():
    with pytest.raises(InputError, match="limit"):
        RunLengths(np.array([10**12]), 10**6, 10**6)
