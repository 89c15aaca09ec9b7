from itertools import combinations, combinations_with_replacement

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.transform import Rotation

from tagmask.describe.voxel_correlation import (
    FORMS,
    SCALINGS,
    c3hlac,
    c3hlac_regions,
    smooth_terms,
)
from tagmask.errors import InputError
from tagmask.regions import Regions
from tagmask.voxels import DIRECTIONS, voxelize

RNG = np.random.default_rng(0)
XYZ, RGB = RNG.uniform(-0.04, 0.04, (300, 3)), RNG.integers(0, 256, (300, 3), np.uint8)
TURNS = Rotation.create_group("O").as_matrix().round()


def by_the_equations(xyz, rgb, thresholds):
    """The same-voxel terms, and the (13, 2, 6, 6) neighbour terms."""
    cells, states = np.floor(xyz / 0.01).astype(int), {}
    for cell in np.unique(cells, axis=0):
        colour = rgb[(cells == cell).all(axis=1)].mean(axis=0)
        angle, on = colour / 255 * np.pi / 2, colour > thresholds
        states[tuple(cell)] = np.array([np.c_[np.sin(angle), np.cos(angle)], np.c_[on, ~on]]).reshape(2, 6)
    smooth, binary = np.array(list(states.values())).transpose(1, 2, 0)
    own = [*smooth.sum(axis=1), *binary.sum(axis=1)]
    own += [smooth[i] @ smooth[j] for i, j in combinations_with_replacement(range(6), 2)]
    own += [binary[i] @ binary[j] for i, j in combinations(range(6), 2) if i // 2 != j // 2]
    blocks = np.zeros((13, 2, 6, 6))
    for block, step in zip(blocks, DIRECTIONS, strict=True):
        for cell, state in states.items():
            block += state[:, :, None] * states.get(tuple(cell + step), 0 * state)[:, None]
    return np.array(own), blocks, len(states)


def test_each_form_follows_the_equations():
    own, blocks, voxels = by_the_equations(XYZ, RGB, (90, 127, 200))
    summed = blocks.sum(axis=0)
    folded = (summed + summed.transpose(0, 2, 1))[:, *np.triu_indices(6)]
    for form, tail, length in zip(FORMS, (blocks, summed, folded), (981, 117, 87), strict=True):
        plain, scaled = (c3hlac(XYZ, RGB, form, scaling=s, thresholds=(90, 127, 200)) for s in SCALINGS[:2])
        assert plain.shape == (length,) and np.allclose(plain, np.append(own, tail))
        assert np.allclose(scaled, plain / voxels)


def test_only_the_invariant_form_survives_all_24_turns():
    on_faces = XYZ.round(3) + (XYZ.round(3) == 0) * 0.001
    for xyz in (XYZ, on_faces):
        spread = {f: np.ptp([c3hlac(xyz @ turn, RGB, f) for turn in TURNS], axis=0).max() for f in FORMS}
        assert spread["invariant"] < 1e-12 and min(spread["summed"], spread["oriented"]) > 1e-3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_points_on_the_grid_s_corners_get_a_voxel_each(dtype):
    cells = np.indices((75, 2, 2)).reshape(3, -1).T - (35, 1, 0)
    corners = (cells * 0.01).astype(dtype)
    assert np.allclose(c3hlac(corners, RGB, "oriented"), c3hlac((cells + 0.5) * 0.01, RGB, "oriented"))
    assert np.ptp([c3hlac(corners @ turn, RGB) for turn in TURNS], axis=0).max() < 1e-12


def test_map_coordinates_and_plain_lists_make_no_difference():
    far = XYZ + np.array([500_000, 4_000_000, 30])
    assert np.allclose(c3hlac(far.tolist(), RGB.tolist()), c3hlac(XYZ, RGB))


def test_scaling_by_pairs_ignores_a_patch_s_tilt():
    flat = np.pad(np.indices((60, 60)).reshape(2, -1).T * 0.002, ((0, 0), (0, 1))) + 0.001
    tilted, rgb = (
        Rotation.from_rotvec([0.6, 0.5, 0]).apply(flat),
        np.full(flat.shape, (200, 90, 30), np.uint8),
    )
    assert np.allclose(c3hlac(flat, rgb, scaling="pairs"), c3hlac(tilted, rgb, scaling="pairs"))
    assert not np.allclose(c3hlac(flat, rgb), c3hlac(tilted, rgb), rtol=0.2)


def test_binary_colour_is_on_strictly_above_the_threshold():
    found = c3hlac([[0, 0, 0]], np.uint8([[99, 100, 101]]), thresholds=(100, 100, 100))
    assert found[6:12].tolist() == [0, 1, 0, 1, 1, 0]


@pytest.mark.parametrize("form", FORMS)
def test_smooth_terms_are_those_that_ignore_the_thresholds(form):
    found = [c3hlac(XYZ, RGB, form, thresholds=levels) for levels in RNG.integers(40, 220, (4, 3))]
    assert np.array_equal(np.ptp(found, axis=0) == 0, smooth_terms(form))


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("form", FORMS)
def test_one_pass_equals_each_region_alone(form, scaling):
    rng, xyz = np.random.default_rng(1), np.where(np.arange(300)[:, None] % 17, XYZ, np.nan)
    voxels = voxelize(xyz)
    members = sparse.csr_array(np.vstack([np.eye(6), rng.random((9, 6)) < 0.6]).astype(np.float32))
    regions = Regions(voxels.spread(rng.integers(-1, 6, len(voxels))), members, np.zeros(15, np.int32))
    alone = [c3hlac(xyz[sites], RGB[sites], form, scaling=scaling) for sites in map(regions.sites, range(15))]
    assert np.allclose(c3hlac_regions(xyz, RGB, regions, form, scaling=scaling), alone, rtol=1e-12)


@pytest.mark.parametrize(
    ("xyz", "rgb", "options", "message"),
    [
        (XYZ, RGB / 255, {}, "uint8"),
        (XYZ, RGB * np.uint16(256), {}, "from 0 to 255"),
        (XYZ, RGB, {"origin": (1, 2)}, "origin must be"),
        (XYZ, RGB, {"thresholds": np.nan}, "red, green and blue"),
        (XYZ[:0], RGB[:0], {}, "no valid points"),
        (XYZ, RGB[1:], {}, "shape of xyz"),
        (XYZ * np.nan, RGB, {}, "no valid points"),
        (XYZ, RGB, {"form": "round"}, "oriented, summed, invariant"),
        (XYZ, RGB, {"thresholds": (1, 2)}, "red, green and blue"),
    ],
)
def test_bad_input(xyz, rgb, options, message):
    with pytest.raises(InputError, match=message):
        c3hlac(xyz, rgb, **options)
