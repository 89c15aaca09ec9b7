"""Regions: partitions and hierarchies alike, as unions of atoms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagmask.util.jit import kernel


@dataclass(frozen=True, eq=False)
class Regions:
    """Overlapping regions of one scene.

    Attributes
    ----------
    atoms : (H, W) or (N,) int32
        The atom of each site, or -1 for a site in none. An image may be smaller than its scene.
    members : (regions, atoms) sparse float32, 1 where the region holds the atom.
    layers : (regions,) int32, the segmentation or level that each region came from.
    """

    atoms: np.ndarray
    members: sparse.csr_array
    layers: np.ndarray

    def __post_init__(self) -> None:
        if len(self.layers) != self.members.shape[0]:
            raise ValueError(f"there are {self.members.shape[0]} regions but {len(self.layers)} layers")

    def __len__(self) -> int:
        return int(self.members.shape[0])

    @classmethod
    def from_partitions(cls, partitions: Sequence[np.ndarray]) -> Regions:
        """Intersect label maps of one shape. Label -1 is in no region; unused labels are dropped.

        Regions are ordered by partition, then by label.
        """
        return cls.from_table(*intersect(partitions))

    @classmethod
    def of_atoms(cls, atoms: np.ndarray, count: int) -> Regions:
        """One partition, whose labels 0 to `count` - 1 are the atoms and the regions alike."""
        members = sparse.csr_array(
            (np.ones(count, np.float32), np.arange(count), np.arange(count + 1)), (count, count)
        )
        return cls(atoms.astype(np.int32, copy=False), members, np.zeros(count, np.int32))

    @classmethod
    def from_table(cls, atoms: np.ndarray, table: np.ndarray) -> Regions:
        """From a (layers, atoms) table of each atom's label in each layer, -1 for none."""
        table = np.asarray(table, np.int64)
        layer, atom = np.nonzero(table >= 0)
        stride = int(table.max(initial=0)) + 1
        keys = layer * stride + table[layer, atom]
        order = np.argsort(keys.astype(np.min_scalar_type(len(table) * stride)), kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        parts = (np.ones(len(atom), np.float32), atom[order], np.append(starts, len(atom)))
        members = sparse.csr_array(parts, shape=(len(starts), table.shape[1]))
        return cls(atoms, members, layer[order[starts]].astype(np.int32))

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Regions:
        """The inverse of `to_arrays`."""
        layers, indices = arrays["layers"], arrays["indices"]
        parts = (np.ones(len(indices), np.float32), indices, arrays["indptr"])
        members = sparse.csr_array(parts, shape=(len(layers), int(arrays["atom_count"])))
        return cls(arrays["atoms"].astype(np.int32), members, layers)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays, for the cache."""
        return {
            "atoms": self.atoms.astype(np.int16 if self.atom_count < 2**15 else np.int32),
            "indices": self.members.indices.astype(np.int32),
            "indptr": self.members.indptr.astype(np.int32),
            "layers": self.layers,
            "atom_count": np.array(self.atom_count),
        }

    @property
    def atom_count(self) -> int:
        return int(self.members.shape[1])

    @cached_property
    def atom_sizes(self) -> np.ndarray:
        """(atoms,) sites in each atom."""
        return _sizes(self.atoms.ravel(), self.atom_count)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(regions,) sites in each region."""
        return self.pool(self.atom_sizes)

    def pool(self, atom_values: np.ndarray) -> np.ndarray:
        """Sum (atoms, ...) values over each region."""
        return self.members @ atom_values

    def sum_atoms(self, values: np.ndarray) -> np.ndarray:
        """Sum (*atoms.shape, D) values over each atom, giving (atoms, D) float64."""
        return _sum_by(self.atoms.ravel(), values.reshape(self.atoms.size, -1), self.atom_count)

    def atom_values(self, values: np.ndarray) -> np.ndarray:
        """(atoms,) the value of each atom, from a map shaped as `atoms` that is constant on each."""
        return values.ravel()[_first_sites(self.atoms.ravel(), self.atom_count)]

    def count_atoms(self, values: np.ndarray, bins: int) -> np.ndarray:
        """(atoms, bins) int32 histograms of an integer map, skipping values outside 0 to `bins` - 1.

        An image may have another resolution than `atoms`. Each of its pixels counts once.
        """
        atoms, values = np.atleast_2d(self.atoms, values)
        rows, columns = map(nearest_indices, atoms.shape, values.shape)
        return _count(atoms, values, rows, columns, self.atom_count, bins)

    def sites(self, region: int) -> np.ndarray:
        """Bool map, shaped as `atoms`, of one region."""
        held = np.zeros(self.atom_count + 1, bool)
        held[self.members.indices[self.members.indptr[region] : self.members.indptr[region + 1]]] = True
        return held[self.atoms]

    def partition(self, layer: int) -> np.ndarray:
        """(atoms,) int32: the region of `layer` that holds each atom, or -1."""
        rows = np.repeat(np.arange(len(self)), np.diff(self.members.indptr))
        held = self.layers[rows] == layer
        region_of = np.full(self.atom_count, -1, np.int32)
        region_of[self.members.indices[held]] = rows[held]
        return region_of

    def split(self, partition: np.ndarray) -> tuple[Regions, np.ndarray]:
        """The same regions on atoms that `partition` has cut further, and the old atom of each new one."""
        cut = np.where(self.atoms < 0, -1, partition)
        atoms, first_sites = _intersect(np.stack([self.atoms.ravel(), cut.ravel()], dtype=np.int32))
        parents = self.atoms.ravel()[first_sites]
        return Regions(atoms.reshape(self.atoms.shape), self.members[:, parents], self.layers), parents

    def adjacency(self) -> tuple[np.ndarray, np.ndarray]:
        """The (pairs, 2) atoms that touch in an image, lower first, and the length of each border."""
        keys, lengths = np.unique(_borders(self.atoms), return_counts=True)
        pairs = np.column_stack(np.divmod(keys, 1 << 32))
        return pairs.astype(np.int32), lengths.astype(np.int32)


def intersect(maps: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The map of the atoms in which label maps of one shape agree, and their (maps, atoms) labels."""
    flat = np.stack([np.asarray(each, np.int32).ravel() for each in maps])
    atoms, first_sites = _intersect(flat)
    return atoms.reshape(np.shape(maps[0])), flat[:, first_sites]


def nearest_indices(source: int, target: int) -> np.ndarray:
    """For each of `target` pixels along an axis, the one of `source` pixels under its centre."""
    return (2 * np.arange(target) + 1) * source // (2 * target)


def resample(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A label image at another resolution, by nearest neighbour."""
    if values.shape == tuple(shape):
        return values
    rows, columns = map(nearest_indices, values.shape, shape)
    return values.take(rows, axis=0).take(columns, axis=1)


@kernel
def _intersect(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct columns of (layers, sites) labels, and give the first site of each."""
    layers, sites = labels.shape
    atoms = np.empty(sites, np.int32)
    first_sites = np.empty(sites, np.int32)
    starts_run = np.zeros(sites, np.bool_)
    starts_run[:1] = True
    for layer in range(layers):
        for site in range(1, sites):
            starts_run[site] |= labels[layer, site] != labels[layer, site - 1]
    slots, runs = 2, starts_run.sum()
    while slots < 2 * runs:
        slots *= 2
    table = np.full(slots, -1, np.int32)
    count = 0
    for site in range(sites):
        if not starts_run[site]:
            atoms[site] = atoms[site - 1]
            continue
        code, highest = 0, -1
        for layer in range(layers):
            code = (code + labels[layer, site] + 1) * 0x2545F4914F6CDD1D
            highest = max(highest, labels[layer, site])
        if highest < 0:
            atoms[site] = -1
            continue
        slot = (code >> 29) & (slots - 1)
        while table[slot] >= 0 and not _same_column(labels, site, first_sites[table[slot]]):
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot], first_sites[count] = count, site
            count += 1
        atoms[site] = table[slot]
    return atoms, first_sites[:count].copy()


@kernel
def _same_column(labels: np.ndarray, first: int, second: int) -> bool:
    same = True
    for layer in range(len(labels)):
        same &= labels[layer, first] == labels[layer, second]
    return same


@kernel
def _sizes(atoms: np.ndarray, count: int) -> np.ndarray:
    """By runs, which is faster than counting each site of an image."""
    sizes, start = np.zeros(count, np.int64), 0
    for site in range(1, len(atoms) + 1):
        if site == len(atoms) or atoms[site] != atoms[start]:
            if atoms[start] >= 0:
                sizes[atoms[start]] += site - start
            start = site
    return sizes


@kernel
def _first_sites(atoms: np.ndarray, count: int) -> np.ndarray:
    sites = np.zeros(count, np.int64)
    for site in range(len(atoms) - 1, -1, -1):
        if atoms[site] >= 0:
            sites[atoms[site]] = site
    return sites


@kernel
def _sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, values.shape[1]))
    for site, group in enumerate(groups):
        if group >= 0:
            for column in range(values.shape[1]):
                sums[group, column] += values[site, column]
    return sums


@kernel
def _count(
    atoms: np.ndarray, values: np.ndarray, rows: np.ndarray, columns: np.ndarray, count: int, bins: int
) -> np.ndarray:
    counts = np.zeros((count, bins), np.int32)
    for y, row in enumerate(rows):
        for x, column in enumerate(columns):
            atom, value = atoms[row, column], values[y, x]
            if atom >= 0 and 0 <= value < bins:
                counts[atom, value] += 1
    return counts


@kernel
def _borders(atoms: np.ndarray) -> np.ndarray:
    """For each two pixels that touch across a border, the lower atom times 2 ** 32, plus the higher."""
    height, width = atoms.shape
    keys = np.empty(2 * atoms.size, np.int64)
    count = 0
    for y in range(height):
        for x in range(width):
            here = atoms[y, x]
            for there in (atoms[y, min(x + 1, width - 1)], atoms[min(y + 1, height - 1), x]):
                if here != there and min(here, there) >= 0:
                    keys[count] = np.int64(min(here, there)) << 32 | max(here, there)
                    count += 1
    return keys[:count]
