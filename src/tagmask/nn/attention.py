"""Scaled dot-product attention in 16-bit integers. It is close to float32, and faster on x86."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from tagmask.nn.int16_product import TILE_COLUMNS, TILE_ROWS, multiply_tile
from tagmask.util.jit import kernel

HEAD_WIDTH = 64
# These keep sums within 32 bits. No difference of scores passes 128 * _LEVELS**2, and no mixed value
# passes _TOTAL_WEIGHT * _VALUE_LEVELS.
_LEVELS, _VALUE_LEVELS = 4095, 1023
_TOTAL_WEIGHT = 2_000_000
_MOST_WEIGHT = 16_000
_CUBIC = tuple(map(np.float32, (0.99990, -0.69108, 0.23062, -0.03949)))  # 2 ** -x, from 0 to 1
_BLOCK = 4 * TILE_ROWS  # queries at once; their scores stay in the CPU's cache


def attend(
    query: np.ndarray, key: np.ndarray, value: np.ndarray, map: Callable[[Callable, Iterable], Iterable] = map
) -> np.ndarray:
    """All, and the result, are (tokens, heads * HEAD_WIDTH) float32. `map` may run the heads in threads."""
    mixed = np.empty_like(value)
    list(map(partial(_attend_head, query, key, value, mixed), range(0, value.shape[1], HEAD_WIDTH)))
    return mixed


@kernel
def _attend_head(query: np.ndarray, key: np.ndarray, value: np.ndarray, out: np.ndarray, first: int) -> None:
    """Fill the columns of `out` for the head that starts at the column `first`."""
    count = len(key)
    padded = -(-count // TILE_COLUMNS) * TILE_COLUMNS
    queries, query_step = _quantised(query, first, count + TILE_ROWS, _LEVELS)
    keys, key_step = _quantised(key, first, padded, _LEVELS)
    values, value_step = _quantised(value, first, padded, _VALUE_LEVELS)
    keys, values = _key_tiles(keys), _value_tiles(values)
    scale = np.float32(query_step * key_step / np.sqrt(HEAD_WIDTH) / np.log(2))

    scores, weights = np.empty((_BLOCK, padded), np.int32), np.zeros((_BLOCK, padded), np.int16)
    mixed, totals = np.empty((_BLOCK, HEAD_WIDTH), np.int32), np.empty(_BLOCK, np.float32)
    for start in range(0, count, _BLOCK):
        rows = min(_BLOCK, count - start)
        whole_tiles = -(-rows // TILE_ROWS) * TILE_ROWS
        _multiply(queries[start : start + whole_tiles], keys, scores)
        for row in range(rows):
            totals[row] = _exponentiate(scores[row, :count], scale, weights[row])
        _multiply(weights[:whole_tiles], values, mixed)
        for row in range(rows):
            factor, target = np.float32(value_step / totals[row]), out[start + row, first:]
            for column in range(HEAD_WIDTH):
                target[column] = np.float32(mixed[row, column]) * factor


@kernel
def _quantised(values: np.ndarray, first: int, rows: int, levels: int) -> tuple[np.ndarray, np.float32]:
    """One head's values as (rows, HEAD_WIDTH) int16, padded with zeros, and the size of a step."""
    bits, peak = values.view(np.int32), np.int32(0)
    for row in range(len(values)):
        for column in range(HEAD_WIDTH):
            # Floats without their signs are in the order of their bits, and an integer maximum vectorises.
            peak = max(peak, np.int32(bits[row, np.uint64(first + column)] & 0x7FFFFFFF))
    step = np.float32(np.int32(peak).view(np.float32) / levels + 1e-12)
    steps, factor = np.zeros((rows, HEAD_WIDTH), np.int16), np.float32(1 / step)
    for row in range(len(values)):
        for column in range(HEAD_WIDTH):
            steps[row, column] = np.int32(np.rint(values[row, np.uint64(first + column)] * factor))
    return steps, step


@kernel
def _key_tiles(keys: np.ndarray) -> np.ndarray:
    """The right-hand tiles of `queries @ keys.T`."""
    tiles = np.empty((len(keys) // TILE_COLUMNS, HEAD_WIDTH // 2, TILE_COLUMNS, 2), np.int16)
    for row in range(len(keys)):
        tile, column = tiles[row // TILE_COLUMNS], row % TILE_COLUMNS
        for pair in range(HEAD_WIDTH // 2):
            tile[pair, column, 0], tile[pair, column, 1] = keys[row, 2 * pair], keys[row, 2 * pair + 1]
    return tiles


@kernel
def _value_tiles(values: np.ndarray) -> np.ndarray:
    """The right-hand tiles of `weights @ values`."""
    tiles = np.empty((HEAD_WIDTH // TILE_COLUMNS, len(values) // 2, TILE_COLUMNS, 2), np.int16)
    for tile in range(len(tiles)):
        for pair in range(len(values) // 2):
            even, odd = values[2 * pair, tile * TILE_COLUMNS :], values[2 * pair + 1, tile * TILE_COLUMNS :]
            for column in range(TILE_COLUMNS):
                tiles[tile, pair, column, 0], tiles[tile, pair, column, 1] = even[column], odd[column]
    return tiles


@kernel
def _multiply(left: np.ndarray, tiles: np.ndarray, out: np.ndarray) -> None:
    for tile in range(len(tiles)):
        for row in range(0, len(left), TILE_ROWS):
            multiply_tile(left[row:], tiles[tile], out[row:, tile * TILE_COLUMNS :])


@kernel
def _exponentiate(scores: np.ndarray, scale: np.float32, weights: np.ndarray) -> np.int32:
    """Make `weights` proportional to `2 ** (scale * scores)`, and give their sum."""
    top = scores[0]
    for n in range(len(scores)):
        top = max(top, scores[n])
    peak = np.float32(_MOST_WEIGHT)
    while True:
        total = np.int32(0)
        for n in range(len(scores)):
            exponent = min(np.float32(np.int32(top - scores[n])) * scale, np.float32(24))
            whole = np.int32(exponent)
            part = exponent - np.float32(whole)
            # A cubic and a shift, as `np.exp` would keep the loop from vectorising.
            cubic = _CUBIC[0] + part * (_CUBIC[1] + part * (_CUBIC[2] + part * _CUBIC[3]))
            doubled = np.uint32(
                np.uint32(np.int32(cubic * (peak + peak))) >> (np.uint32(whole) & np.uint32(31))
            )
            weight = np.uint32(doubled + np.uint32(1)) >> np.uint32(1)
            weights[n] = weight
            total = np.int32(total + np.int32(weight))
        if total <= _TOTAL_WEIGHT:
            return total
        peak *= np.float32(0.9 * _TOTAL_WEIGHT / total)
