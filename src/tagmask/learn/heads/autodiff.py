"""Reverse-mode differentiation of the few layers that a small convolutional network needs.

Maps are (H, W, channels) float32, one picture at a time. Every layer is one matrix product, which
releases the GIL, so threads can work on several pictures.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from tagmask.util.tiling import Window

_BAND = 600  # places that are convolved at once, so that their neighbourhoods stay in the CPU's cache


@dataclass(eq=False)
class Map:
    """Values, and the gradient of the loss with respect to them. A `constant` needs no gradient."""

    values: np.ndarray
    constant: bool = False
    gradient: np.ndarray | None = None

    def receive(self, gradient: np.ndarray) -> None:
        self.gradient = gradient if self.gradient is None else self.gradient + gradient


@dataclass(eq=False)
class Tape:
    """Runs layers with the named `weights` and, if `recording`, notes how to go back through them.

    A layer's weights are one (inputs + 1, outputs) matrix, whose last row is the bias.
    """

    weights: Mapping[str, np.ndarray]
    recording: bool = False
    gradients: dict[str, np.ndarray] = field(default_factory=dict)
    _steps: list[tuple[Map, Callable[[np.ndarray], None]]] = field(default_factory=list)

    def backward(self, output: Map, gradient: np.ndarray) -> dict[str, np.ndarray]:
        """The gradient of each layer's weights, from that of the `output`."""
        output.receive(gradient)
        while self._steps:
            result, step = self._steps.pop()
            if result.gradient is not None:
                step(result.gradient)
        return self.gradients

    def linear(self, name: str, source: Map) -> Map:
        """A 1x1 convolution."""
        weights, rows = self.weights[name], _rows(source.values)

        def backward(gradient: np.ndarray) -> None:
            self._store(name, rows.T @ _rows(gradient), gradient)
            if not source.constant:
                source.receive((_rows(gradient) @ weights[:-1].T).reshape(source.values.shape))

        result = rows @ weights[:-1]
        result += weights[-1]
        return self._record(result.reshape(*source.values.shape[:2], -1), backward)

    def convolve(self, name: str, source: Map, dilation: int = 1) -> Map:
        """A 3x3 convolution, padded with zeros."""
        weights, shape = self.weights[name], source.values.shape

        def backward(gradient: np.ndarray) -> None:
            # The gradient's own neighbourhoods, mirrored, serve both products.
            around = _neighbourhoods(gradient, -dilation).reshape(shape[0] * shape[1], -1)
            by_tap = (_rows(source.values).T @ around).reshape(shape[2], 9, -1).swapaxes(0, 1)
            self._store(name, by_tap.reshape(9 * shape[2], -1), gradient)
            if not source.constant:
                transposed = weights[:-1].reshape(9, shape[2], -1).swapaxes(1, 2).reshape(-1, shape[2])
                source.receive((around @ transposed).reshape(shape))

        around, band = _neighbourhoods(source.values, dilation), max(1, _BAND // shape[1])
        result = np.empty((*shape[:2], weights.shape[1]), np.result_type(around, weights))
        for top in range(0, shape[0], band):
            rows = around[top : top + band].reshape(-1, 9 * shape[2])
            np.matmul(rows, weights[:-1], out=_rows(result[top : top + band]))
        result += weights[-1]
        return self._record(result, backward)

    def relu(self, source: Map) -> Map:
        values = np.maximum(source.values, 0)
        return self._record(values, lambda gradient: source.receive(gradient * (values > 0)))

    def add(self, first: Map, second: Map) -> Map:
        def backward(gradient: np.ndarray) -> None:
            first.receive(gradient)
            second.receive(gradient)

        return self._record(first.values + second.values, backward)

    def fold(self, source: Map) -> Map:
        """Half the height and width, and four times the channels."""
        return self._record(space_to_depth(source.values), lambda g: source.receive(depth_to_space(g)))

    def unfold(self, source: Map) -> Map:
        """The inverse of `fold`."""
        return self._record(depth_to_space(source.values), lambda g: source.receive(space_to_depth(g)))

    def crop(self, source: Map, window: Window) -> Map:
        def backward(gradient: np.ndarray) -> None:
            whole = np.zeros_like(source.values)
            whole[window] = gradient
            source.receive(whole)

        return self._record(source.values[window], backward)

    def _store(self, name: str, matrix_gradient: np.ndarray, output_gradient: np.ndarray) -> None:
        rows = _rows(output_gradient)
        self.gradients[name] = np.vstack([matrix_gradient, np.ones(len(rows), rows.dtype) @ rows])

    def _record(self, values: np.ndarray, backward: Callable[[np.ndarray], None]) -> Map:
        result = Map(values)
        if self.recording:
            self._steps.append((result, backward))
        return result


def space_to_depth(values: np.ndarray) -> np.ndarray:
    """(2H, 2W, C) to (H, W, 4C)."""
    height, width = len(values) // 2, values.shape[1] // 2
    return values.reshape(height, 2, width, -1).swapaxes(1, 2).reshape(height, width, -1)


def depth_to_space(values: np.ndarray) -> np.ndarray:
    """(H, W, 4C) to (2H, 2W, C)."""
    height, width, _ = values.shape
    return values.reshape(height, width, 2, -1).swapaxes(1, 2).reshape(2 * height, 2 * width, -1)


def _rows(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[-1])


def _neighbourhoods(values: np.ndarray, step: int) -> np.ndarray:
    """A view, (H, W, 3, 3, C), of each place's neighbours, `step` apart. A negative step mirrors them."""
    (height, width, channels), rim = values.shape, abs(step)
    padded = np.zeros((height + 2 * rim, width + 2 * rim, channels), values.dtype)
    padded[rim:-rim, rim:-rim] = values
    down, across, item = padded.strides
    strides = (down, across, step * down, step * across, item)
    return np.ndarray(
        (height, width, 3, 3, channels), values.dtype, padded, (rim - step) * (down + across), strides
    )
