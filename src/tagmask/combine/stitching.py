"""Joining the results of overlapping windows, so that an object across their seams is one object.

Each window speaks for its core. Its objects are *pieces*, and those of two windows are linked by what both
saw of their overlap. Where only one window found a thing, the one whose core has most of it is believed.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from tagmask.combine.mosaic import Block, Mosaic, NewImage
from tagmask.combine.objects import check_object_count
from tagmask.combine.specks import connected_patches
from tagmask.labels import background_index
from tagmask.prediction import Segmentation, confidence_levels
from tagmask.util.pixel_runs import Runs
from tagmask.util.tiling import Tile, Window, neighbours, overlap, shape_of

_MOST = 0.5
_GRAZE = 0.25  # of the smaller piece; two that share less are neighbours, unless both run out of sight


def pack_window(found: Segmentation, tile: Tile) -> dict[str, np.ndarray]:
    """The result for `tile.outer`, as a few small arrays. Its pieces are numbered from 1."""
    numbers = np.zeros(int(found.instances.max()) + 1, np.int32)
    numbers[[each.id for each in found.objects]] = np.arange(1, len(found.objects) + 1)
    core = np.stack([found.mask[tile.inner], confidence_levels(found.confidence[tile.inner])])
    return {
        "core": np.frombuffer(zlib.compress(core.tobytes(), 1), np.uint8),
        "runs": np.stack(Runs.of_window(found.instances, tile.outer).renumbered(numbers)),
        "labels": np.array([0, *(found.classes.index(each.name) for each in found.objects)], np.uint8),
        "scores": np.array([0, *(each.score for each in found.objects)], float),
    }


def stitch(
    packed: Iterable[dict[str, np.ndarray]],
    tiles: Sequence[Tile],
    classes: Sequence[str],
    new_image: NewImage,
) -> Mosaic:
    """The result for the whole picture, from `pack_window` of each of its tiles."""
    from scipy.sparse.csgraph import connected_components

    shape = tiles[-1].core[0].stop, tiles[-1].core[1].stop
    views, count, owned = [], 1, 0
    for arrays, tile in zip(packed, tiles, strict=True):
        views.append(view := _View.of(arrays, tile, shape, count - 1))
        count += len(view.labels) - 1
        owned += int(np.count_nonzero((view.shares > _MOST) & ~view.cut))
        check_object_count(owned)

    def of_pieces(name: str) -> np.ndarray:
        return np.concatenate([[0], *(getattr(view, name)[1:] for view in views)])

    around = neighbours(tiles)
    links = [_links(views[a], views[b]) for a, others in enumerate(around) for b in others if a < b]
    first, second = np.hstack([np.zeros((2, 1), np.int32), *links]).astype(np.int32)
    things = connected_components(coo_array((np.ones(len(first)), (first, second)), (count, count)))[1]

    background, areas = background_index(classes), of_pieces("areas")
    believed = np.bincount(things, of_pieces("shares")) >= (
        np.finfo(float).tiny if background is None else _MOST
    )
    scores = np.bincount(things, areas * of_pieces("scores")) / np.bincount(things, areas).clip(min=1)
    labels = np.zeros(len(believed), np.uint8)
    labels[things] = of_pieces("labels")
    numbers = (np.cumsum(believed) * believed)[things]
    labels, scores = np.append(0, labels[believed]), np.append(0, scores[believed].clip(max=1))

    def parts() -> Iterator[Block]:
        for view, others in zip(views, around, strict=True):
            yield _settled(view, [views[n] for n in others], numbers, labels, scores, background)

    named = [(classes[label], score) for label, score in zip(labels[1:], scores[1:].tolist(), strict=True)]
    return Mosaic.of(parts(), shape, classes, named, new_image)


@dataclass(frozen=True, eq=False)
class _View:
    """What one window saw. The arrays are indexed by its pieces, and `offset` counts earlier windows' pieces.

    Attributes
    ----------
    runs : of the pieces that reach its core.
    areas, shares : how much of each lies in the core, in pixels and as a share of all that was seen of it.
    cut : whether it runs out of the window, other than at the picture's edge.
    """

    tile: Tile
    offset: int
    core: np.ndarray
    runs: Runs
    labels: np.ndarray
    scores: np.ndarray
    areas: np.ndarray
    shares: np.ndarray
    cut: np.ndarray

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray], tile: Tile, shape: tuple[int, ...], offset: int) -> _View:
        runs, labels = Runs(*arrays["runs"]), arrays["labels"]
        areas, seen = (np.bincount(r.ids, r.lengths, len(labels)) for r in (runs.within(tile.core), runs))
        cut = np.zeros(len(labels), bool)
        for span, side, low, high in zip(tile.outer, shape, runs[1:3], (runs.y + 1, runs.right), strict=True):
            cut[runs.ids[((low == span.start) & (low > 0)) | ((high == span.stop) & (high < side))]] = True
        runs, shares = runs.take(areas[runs.ids] > 0), areas / seen.clip(min=1)
        return cls(tile, offset, arrays["core"], runs, labels, arrays["scores"], areas, shares, cut)

    def numbered(self, numbers: np.ndarray) -> np.ndarray:
        """Its own part of a table over the pieces of all windows."""
        return np.append(0, numbers[self.offset + 1 : self.offset + len(self.labels)])

    def stretches(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """A flat map of its pieces in the window, and the piece of each value.

        A road may cross an overlap many times, so each stretch of a piece that is cut has its own value.
        """
        values = pieces = self.runs.paint(window)
        if (is_cut := self.cut[pieces]).any():
            values = np.where(is_cut, len(self.cut) + connected_patches(pieces * is_cut).atoms, pieces)
        piece_of = np.zeros(values.max() + 1, np.int64)
        piece_of[values] = pieces
        return values.ravel(), piece_of


def _links(first: _View, second: _View) -> np.ndarray:
    """(2, links): the pieces of two windows that are one thing."""
    window = overlap(first.tile.outer, second.tile.outer)
    (map_a, piece_of_a), (map_b, piece_of_b) = first.stretches(window), second.stretches(window)
    both = (map_a > 0) & (map_b > 0)
    pairs, shared = np.unique(map_a[both] * np.int64(len(piece_of_b)) + map_b[both], return_counts=True)
    in_a, in_b = np.divmod(pairs, len(piece_of_b))
    alike = first.labels[piece_of_a[in_a]] == second.labels[piece_of_b[in_b]]
    in_a, in_b, shared = in_a[alike], in_b[alike], shared[alike]
    a, b = piece_of_a[in_a], piece_of_b[in_b]
    size_a, size_b = np.bincount(map_a)[in_a], np.bincount(map_b)[in_b]
    cover, cut_a, cut_b = shared / np.minimum(size_a, size_b), first.cut[a], second.cut[b]

    match = _is_best(in_a, shared) & _is_best(in_b, shared) & ((cover > _GRAZE) | (cut_a & cut_b))
    # A piece that holds several joins them only if it is believed, or the cause of the join is out of sight.
    believed = np.where(size_a > size_b, first.shares[a], second.shares[b]) >= _MOST
    linked = match | ((cover > _MOST) & (believed | cut_a | cut_b))
    return np.stack([a[linked] + first.offset, b[linked] + second.offset])


def _is_best(owners: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Which pair is the largest of each owner's."""
    order, best = np.argsort(-shared, kind="stable"), np.zeros(len(owners), bool)
    best[order[np.unique(owners[order], return_index=True)[1]]] = True
    return best


def _settled(
    view: _View,
    others: Sequence[_View],
    numbers: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
    background: int | None,
) -> Block:
    """A window's core, less what is not believed, and with the rest of what only its neighbours found."""
    core, own = view.tile.core, view.numbered(numbers)
    images = np.frombuffer(bytearray(zlib.decompress(view.core.data)), np.uint8).reshape(2, *shape_of(core))
    mask, confidence = images
    runs = view.runs.within(core)
    found = [runs.renumbered(own)]
    if background is not None:
        if len((dropped := runs.take(own[runs.ids] == 0)).ids):
            gone = dropped.paint(core) > 0
            mask[gone], confidence[gone] = background, 255 - confidence[gone]
        for other in others:
            theirs, window = other.numbered(numbers), overlap(core, other.tile.outer)
            missed = other.runs.renumbered(theirs * ~(other.cut | np.isin(theirs, own))).paint(window)
            place = Tile(core, window).inner
            missed *= mask[place] == background
            added = missed > 0
            mask[place][added] = labels[missed[added]]
            confidence[place][added] = confidence_levels(scores[missed[added]])
            found.append(Runs.of_window(missed, window))
    return Block(core, mask, confidence, Runs.joined(found))
