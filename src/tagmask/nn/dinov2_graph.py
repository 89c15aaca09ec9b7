"""DINOv2's transformer as ONNX graphs with 8-bit matrix products, built from its weights.

A rotated residual stream, and scaling token by token inside each MLP, keep the tokens close to those of
float32 (mean cosine 0.995).
"""

from collections.abc import Mapping

import numpy as np

from tagmask.nn.attention import HEAD_WIDTH
from tagmask.nn.graph import Graph, RotatedStream

TAP_WIDTH = 64


def build_network(weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The graphs `step0`, `step1` and so on, between which attention is run, and what goes with them.

    The first step has the inputs `patches` (tokens, 588), the RGB values from 0 to 255 of each 14x14 patch,
    and `positions` (tokens, width), a resized `position_grid`. The others have the last `stream`, and the
    values that attention has `mixed`. The last gives the final tokens. The others give the `stream`; the next
    `query`, `key` and `value`; and a `tap`, which is a random projection of the stream.
    """
    depth = sum(name.endswith("norm1.weight") for name in weights)
    stream = RotatedStream(weights["layernorm.weight"].size)
    steps = {f"step{n}": _Step(weights, stream).build(n, depth) for n in range(depth + 1)}
    positions = weights["embeddings.position_embeddings"][0]
    side = round((len(positions) - 1) ** 0.5)
    grid = (positions[1:] @ stream.into).reshape(side, side, -1)
    return steps | {"attention": _attention(len(stream.into) // HEAD_WIDTH), "position_grid": grid}


def _attention(heads: int) -> np.ndarray:
    """In float32, for CPUs on which `attend` is not faster."""
    graph, inputs = Graph(), dict.fromkeys(["query", "key", "value"], 3)
    return graph.serialize(inputs, {"mixed": graph.attention("query", "key", "value", heads)})


class _Step(Graph):
    def __init__(self, weights: Mapping[str, np.ndarray], stream: RotatedStream) -> None:
        super().__init__()
        self.weights, self.stream, self.width = weights, stream, len(stream.into)

    def build(self, number: int, depth: int) -> np.ndarray:
        """From the attention of layer `number - 1` to that of layer `number`."""
        inputs = dict.fromkeys(["stream", "mixed"] if number else ["patches", "positions"], 2)
        stream = self.finish(f"encoder.layer.{number - 1}.") if number else self.embed()
        normed = self.rms_norm(stream, self.width)
        if number == depth:
            unturn = self.stream.rotation.T * self.weights["layernorm.weight"]
            return self.serialize(
                inputs, {"last": self.linear(normed, unturn, self.weights["layernorm.bias"])}
            )
        layer = f"encoder.layer.{number}."
        projections = {
            name: self.int8_linear(normed, *self.reading(layer, "norm1", f"attention.attention.{name}"))
            for name in ("query", "key", "value")
        }
        return self.serialize(
            inputs, {"next": stream, **projections, "tap": self.slice(normed, 1, 0, TAP_WIDTH)}
        )

    def embed(self) -> str:
        """The first stream: the class token, any registers, and the patches."""
        weights, into = self.weights, self.stream.into
        mean, spread = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
        kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
        kernel = kernel / spread[:, None]
        bias = weights["embeddings.patch_embeddings.projection.bias"] - mean @ kernel.sum(axis=(0, 1))
        patches = self.linear("patches", kernel.reshape(-1, self.width) @ into, bias @ into)
        patches = self.op("Add", patches, "positions")
        class_token = weights["embeddings.cls_token"][0] + weights["embeddings.position_embeddings"][0, :1]
        registers = weights.get("embeddings.register_tokens", np.empty((1, 0, self.width), np.float32))[0]
        prefix = np.vstack([class_token, registers]) @ into
        return self.op("Concat", prefix, patches, axis=0)

    def finish(self, layer: str) -> str:
        """The part of a layer after its attention."""
        change = self.int8_linear("mixed", *self.writing(layer, "attention.output.dense", "layer_scale1"))
        stream = self.op("Add", "stream", change)
        hidden = self.int8_linear(self.rms_norm(stream, self.width), *self.reading(layer, "norm2", "mlp.fc1"))
        hidden = self.op("FastGelu", hidden)  # its error is far below that of 8 bits
        change = self.int8_linear_by_token(hidden, *self.writing(layer, "mlp.fc2", "layer_scale2"))
        return self.op("Add", stream, change)

    def reading(self, layer: str, norm: str, linear: str) -> tuple[np.ndarray, np.ndarray]:
        return self.stream.reading(self.weights, layer + norm, layer + linear)

    def writing(self, layer: str, linear: str, scale: str) -> tuple[np.ndarray, np.ndarray]:
        return self.stream.writing(self.weights, layer + linear, self.weights[f"{layer}{scale}.lambda1"])
