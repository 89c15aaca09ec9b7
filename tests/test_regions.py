from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from tagmask import Regions
from tagmask.regions import resample

stacks = arrays(np.int32, array_shapes(min_dims=3, max_dims=3, max_side=6), elements=st.integers(-1, 3))


def site_maps(regions):
    return [regions.sites(region).tolist() for region in range(len(regions))]


@given(stacks)
def test_regions_are_the_labels_of_each_partition_in_order(partitions):
    regions = Regions.from_partitions(partitions)
    expected = [
        (n, (p == label).tolist()) for n, p in enumerate(partitions) for label in np.unique(p[p >= 0])
    ]
    assert list(zip(regions.layers, site_maps(regions), strict=True)) == expected
    columns = partitions.reshape(len(partitions), -1).T
    assert regions.atom_count == len({tuple(column) for column in columns if column.max() >= 0})
    assert site_maps(Regions.from_arrays(regions.to_arrays())) == site_maps(regions)


def test_many_atoms_stay_apart_and_survive_the_cache():
    regions = Regions.from_partitions(np.indices((200, 200)))
    assert_array_equal(Regions.from_arrays(regions.to_arrays()).atoms.ravel(), np.arange(40_000))


@given(stacks)
def test_pooling_equals_summing_over_each_region(partitions):
    regions, rng = Regions.from_partitions(partitions), np.random.default_rng(0)
    values, words = rng.random((*regions.atoms.shape, 2)), rng.integers(0, 4, regions.atoms.shape, np.uint8)
    sums, counts = regions.pool(regions.sum_atoms(values)), regions.pool(regions.count_atoms(words, 3))
    for region in range(len(regions)):
        sites = regions.sites(region)
        assert regions.sizes[region] == sites.sum()
        assert_allclose(sums[region], values[sites].sum(axis=0))
        assert_array_equal(counts[region], np.bincount(words[sites], minlength=4)[:3])


def test_a_larger_image_is_counted_pixel_by_pixel():
    regions = Regions.from_partitions([np.array([[0, 1]])])
    assert regions.count_atoms(np.array([[0, 1, 1, 1]] * 2, np.uint8), 2).tolist() == [[2, 2], [0, 4]]


@given(stacks)
def test_splitting_changes_the_atoms_but_not_the_regions(partitions):
    regions, cut = Regions.from_partitions(partitions[:1]), partitions[-1] + 1
    split, parents = regions.split(cut)
    assert site_maps(split) == site_maps(regions)
    assert_array_equal(np.append(parents, -1)[split.atoms], regions.atoms)
    assert all(len(set(cut[split.atoms == atom])) == 1 for atom in range(split.atom_count))


@given(stacks)
def test_adjacency_counts_the_shared_pixel_sides(partitions):
    regions = Regions.from_partitions(partitions)
    sides = [(a[:-1].ravel(), a[1:].ravel()) for a in (regions.atoms, regions.atoms.T)]
    touching = [(min(pair), max(pair)) for side in sides for pair in zip(*side, strict=True)]
    pairs, lengths = regions.adjacency()
    found = dict(zip(map(tuple, pairs), lengths, strict=True))
    assert found == Counter((a, b) for a, b in touching if 0 <= a < b)


def test_a_layer_gives_the_region_of_each_atom():
    regions = Regions.from_table(np.arange(3), np.array([[0, 0, 1], [-1, 7, 7]]))
    assert [regions.partition(layer).tolist() for layer in (0, 1)] == [[0, 0, 1], [-1, 2, 2]]
    with pytest.raises(ValueError, match="3 regions but 1 layers"):
        Regions(regions.atoms, regions.members, regions.layers[:1])


def test_resampling_takes_the_pixel_under_each_centre():
    assert resample(np.arange(6)[None], (2, 2)).tolist() == [[1, 4], [1, 4]]
    assert resample(np.arange(2)[None], (1, 4)).tolist() == [[0, 0, 1, 1]]
