"""The decoder: a small U-Net that joins tokens with pixels, for edges and objects finer than a token.

It corrects the token head's class logits at `PIXELS` pixels a token. At half that, on *cells*, it predicts
the distances to the four sides of the object's box, as FCOS does (Tian et al. 2019), and how deep inside the
object the cell lies, as StarDist does (Schmidt et al. 2018).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.special import expit, log_softmax, softmax

from tagmask.learn.heads.autodiff import Map, Tape, depth_to_space, space_to_depth
from tagmask.util.arrays import as_float32, unit
from tagmask.util.tiling import Window, grown, scaled, tiles, within

PIXELS = 8
CELLS = 4
PIXEL_FEATURES = 4
GEOMETRY = 5  # outputs of a cell: four log distances, and the logit of its depth
CONTEXT = 5  # tokens around a crop that it is trained to see
CONTENDER = 0.03  # only classes that reach this probability at some token are decoded
DEPTH_BIAS = -2.0
SHARPENING = 0.3  # the scale of the output that multiplies the token head's logits
# The scale of each class's own correction, beside background's 1. Edges that are learned for all classes at
# once carry over to the rare ones.
OWN_SHARE = 0.2

_TOKEN_WIDTH = 48
_MIDDLE_WIDTH = 48
_CELL_WIDTH = 24
_NEIGHBOURS = ((0, 1), (1, 0), (0, -1), (-1, 0), (0, 2), (2, 0), (0, -2), (-2, 0))
_LEAST_LOG = -9.0
_TILE, _MARGIN = 64, CONTEXT  # tokens decoded at once, which bounds the memory of the convolutions


@dataclass(frozen=True, eq=False)
class DecoderInputs:
    """One picture, or part of one.

    Attributes
    ----------
    tokens : (rows, columns, D), short projections of the tokens.
    logits : (rows, columns, classes), the token head's.
    pixels : (rows * PIXELS, columns * PIXELS, PIXEL_FEATURES)
    """

    tokens: np.ndarray
    logits: np.ndarray
    pixels: np.ndarray

    @property
    def grid(self) -> tuple[int, ...]:
        return self.tokens.shape[:2]

    def __getitem__(self, window: Window) -> DecoderInputs:
        return DecoderInputs(self.tokens[window], self.logits[window], self.pixels[scaled(window, PIXELS)])

    def compact(self) -> DecoderInputs:
        """A copy in float16."""
        return DecoderInputs(*(each.astype(np.float16) for each in vars(self).values()))


@dataclass(frozen=True, eq=False)
class Decoded:
    """What the decoder says of each of (H, W) pixels.

    Attributes
    ----------
    probabilities : (H, W, K), of the (K,) classes `contenders`.
    background : whether the first of them is background.
    log_distances : (H, W, 4), of the box's left, top, right and bottom; see `distances`.
    depth : (H, W), from 0 at an object's edge to 1 at its deepest pixel.
    """

    probabilities: np.ndarray
    contenders: np.ndarray
    background: bool
    log_distances: np.ndarray
    depth: np.ndarray

    def distances(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """(n, 4) in pixels."""
        return PIXELS * np.exp(self.log_distances[y, x].clip(max=10)) - 1

    @property
    def object_classes(self) -> np.ndarray:
        return self.contenders[int(self.background) :]

    @cached_property
    def object_probabilities(self) -> np.ndarray:
        """(H, W, 1 + objects): of no object, and of each of `object_classes`."""
        return self.probabilities if self.background else np.pad(self.probabilities, ((0, 0), (0, 0), (1, 0)))


@dataclass(frozen=True, eq=False)
class Decoder:
    """The network's `weights` by layer. Class 0 is `background`, or a class like any other.

    It has seen no example of the classes `undrawn`, so they keep the token head's odds against background.
    """

    weights: Mapping[str, np.ndarray]
    background: bool
    undrawn: Sequence[int] = ()

    def __call__(self, inputs: DecoderInputs, wanted: np.ndarray) -> Decoded:
        """Classes marked in the (classes,) bool `wanted` are always contenders."""
        contenders = self.contenders(inputs.logits, wanted)
        plain = np.isin(contenders, self.undrawn) & self.background
        rows, columns = inputs.grid
        probabilities = np.empty((rows * PIXELS, columns * PIXELS, len(contenders)), np.float32)
        geometry = np.empty((rows * CELLS, columns * CELLS, GEOMETRY), np.float32)
        for tile in tiles(inputs.grid, _TILE, _MARGIN):
            decoded = grown(tile.core, 2, inputs.grid)
            result = self.forward(
                Tape(self.weights), inputs[tile.outer], within(decoded, tile.outer), contenders
            )
            result.logits[plain] = result.coarse[plain] - result.coarse[0] + result.logits[0]
            kept = within(tile.core, decoded)
            planes = softmax(result.logits[:, *scaled(kept, PIXELS)], axis=0)
            probabilities[scaled(tile.core, PIXELS)] = np.moveaxis(planes, 0, -1)
            geometry[scaled(tile.core, CELLS)] = result.outputs.values[*scaled(kept, CELLS), :GEOMETRY]
        fine = cv2.resize(geometry, probabilities.shape[1::-1])
        depth = expit(fine[..., 4] + DEPTH_BIAS)
        return Decoded(probabilities, contenders, self.background, fine[..., :4], depth)

    def contenders(self, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        peaks = softmax(as_float32(logits), axis=2).max(axis=(0, 1))
        chosen = (peaks >= min(CONTENDER, peaks[int(self.background) :].max())) | wanted
        chosen[0] |= self.background
        return np.flatnonzero(chosen)

    def forward(
        self,
        tape: Tape,
        inputs: DecoderInputs,
        window: Window,
        contenders: np.ndarray,
        dropout: np.ndarray | float = 1.0,
    ) -> Pass:
        """Decode the tokens in `window`, with the rest of `inputs` as context."""
        logits = as_float32(inputs.logits)
        coarse = _interpolated(logits[..., contenders], window)
        chances = softmax(coarse, axis=0)
        hint = 2 - 4 * chances[0] if self.background else 4 * chances.max(axis=0) - 3
        pixels = np.dstack([as_float32(inputs.pixels[scaled(window, PIXELS)]), hint])
        outputs = _network(tape, _token_inputs(as_float32(inputs.tokens), logits, dropout), pixels, window)
        planes = np.moveaxis(depth_to_space(outputs.values[..., class_columns(contenders)]), -1, 0)
        scales = np.where(self.background & (contenders > 0), OWN_SHARE, 1).astype(np.float32)[:, None, None]
        return Pass(outputs, coarse, scales, coarse * (1 + SHARPENING * planes[0]) + scales * planes[1:])


@dataclass(frozen=True, eq=False)
class Pass:
    """The network's `outputs` on cells, and the (K, H, W) `logits` that they make of the `coarse` ones.

    `scales` is (K, 1, 1), for each class's correction.
    """

    outputs: Map
    coarse: np.ndarray
    scales: np.ndarray
    logits: np.ndarray


def class_columns(contenders: np.ndarray) -> np.ndarray:
    """The outputs for each of a cell's four pixels: its sharpening, then each contender's correction."""
    return (GEOMETRY + np.arange(4)[:, None] + 4 * np.append(0, contenders + 1)).ravel()


def initial_weights(token_width: int, classes: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Random layers, with an output of 0: the token head's answer."""
    token, middle, cell = _TOKEN_WIDTH, _MIDDLE_WIDTH, _CELL_WIDTH
    shapes = {
        "tokens": (token_width + classes + 1 + len(_NEIGHBOURS), token),
        "tokens_down": (4 * token, token),
        "tokens_up": (token, 4 * token),
        "tokens_to_middle": (token, 4 * middle),
        "stem": (9 * 4 * (PIXEL_FEATURES + 1), cell),
        "cells_to_middle": (4 * cell, middle),
        "middle_to_cells": (middle, 4 * cell),
    }
    blocks = {"tokens": (1, token), "context": (3, token), "middle": (2, middle), "cells": (2, cell)}
    residual = {
        f"{name}{n}": (9 * width, width) for name, (count, width) in blocks.items() for n in range(count)
    }
    weights = {
        name: np.pad(rng.normal(0, gain / shape[0] ** 0.5, shape), ((0, 1), (0, 0))).astype(np.float32)
        for gain, group in ((1, shapes), (0.5, residual))
        for name, shape in group.items()
    }
    return weights | {"outputs": np.zeros((cell + 1, GEOMETRY + 4 * (classes + 1)), np.float32)}


def _network(tape: Tape, tokens: np.ndarray, pixels: np.ndarray, window: Window) -> Map:
    def blocks(name: str, values: Map, *dilations: int) -> Map:
        for number, dilation in enumerate(dilations):
            values = tape.add(values, tape.relu(tape.convolve(f"{name}{number}", values, dilation)))
        return values

    def up(name: str, values: Map) -> Map:
        return tape.unfold(tape.linear(name, values))

    even = np.pad(tokens, ((0, len(tokens) % 2), (0, tokens.shape[1] % 2), (0, 0)))
    near = blocks("tokens", tape.linear("tokens", Map(even, constant=True)), 1)
    far = blocks("context", tape.relu(tape.linear("tokens_down", tape.fold(near))), 1, 2, 3)
    seen = tape.crop(tape.add(near, up("tokens_up", far)), window)

    stem = tape.relu(tape.convolve("stem", Map(space_to_depth(pixels), constant=True)))
    middle = tape.add(tape.linear("cells_to_middle", tape.fold(stem)), up("tokens_to_middle", seen))
    middle = blocks("middle", tape.relu(middle), 1, 2)
    cells = blocks("cells", tape.relu(tape.add(stem, up("middle_to_cells", middle))), 1, 1)
    return tape.linear("outputs", cells)


def _token_inputs(tokens: np.ndarray, logits: np.ndarray, dropout: np.ndarray | float) -> np.ndarray:
    """The cosines with its neighbours show where one object ends, whatever the class."""
    chances, vectors = softmax(logits, axis=2), unit(tokens)
    padded = np.pad(vectors, ((2, 2), (2, 2), (0, 0)), mode="edge")
    rows, columns, _ = tokens.shape
    cosines = [
        np.einsum("ijk,ijk->ij", vectors, padded[2 + down :, 2 + across :][:rows, :columns])
        for down, across in _NEIGHBOURS
    ]
    return np.dstack(
        [tokens * dropout, 3 * chances, 2 * chances.max(axis=2), 10 * (np.dstack(cosines) - 0.7)]
    )


def _interpolated(logits: np.ndarray, window: Window) -> np.ndarray:
    """(K, H, W) log probabilities on the window's pixels. Cubic interpolation keeps a small thing's peak."""
    around = grown(window, 2, logits.shape)
    logs, kept = log_softmax(logits[around], axis=2).clip(_LEAST_LOG), scaled(within(window, around), PIXELS)
    planes = np.ascontiguousarray(np.moveaxis(logs, -1, 0))
    return np.stack(
        [cv2.resize(p, None, fx=PIXELS, fy=PIXELS, interpolation=cv2.INTER_CUBIC)[kept] for p in planes]
    )
