"""Writing an ONNX graph, one operator at a time, with numpy arrays as constants."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Weights use 7 bits. CPUs without VNNI add pairs of products in 16 bits, where 8 would overflow.
WEIGHT_LEVELS = 63
_FUSED = {"DynamicQuantizeMatMul", "FastGelu", "Gelu", "MultiHeadAttention"}  # ONNX Runtime's own operators

Value = str | np.ndarray
"""The name of an input or of an operator's output, or a constant."""


class Graph:
    """A graph under construction. Each method adds operators, and gives the name of the result."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Any operator with one output."""
        output = f"value{len(self._nodes)}"
        domain = "com.microsoft" if kind in _FUSED else None
        names = [self._name(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def linear(self, values: str, matrix: np.ndarray, *bias: np.ndarray) -> str:
        """`values @ matrix + bias` in float32. `matrix` is (inputs, outputs)."""
        product = self.op("MatMul", values, matrix)
        return self.op("Add", product, *bias) if bias else product

    def int8_linear(self, values: str, matrix: np.ndarray, *bias: np.ndarray) -> str:
        """As `linear`, in 8 bits: one step for each column of `matrix`, and one for all of `values`."""
        steps = np.abs(matrix).max(axis=0) / WEIGHT_LEVELS + np.float32(1e-12)
        return self.op(
            "DynamicQuantizeMatMul", values, np.rint(matrix / steps).astype(np.int8), steps, "", *bias
        )

    def int8_linear_by_token(self, values: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        """As `int8_linear`, after a GELU: each token is scaled, so a huge one flattens no other."""
        peaks = self.op("Max", self.op("ReduceMax", values, axes=[-1]), np.array(0.1, np.float32))
        product = self.int8_linear(self.op("Mul", values, self.op("Reciprocal", peaks)), matrix)
        return self.op("Add", self.op("Mul", product, peaks), bias)

    def attention(self, query: Value, key: Value, value: Value, heads: int) -> str:
        """Fused scaled dot-product attention, on (batch, tokens, width) values."""
        return self.op("MultiHeadAttention", query, key, value, num_heads=heads)

    def rms_norm(self, values: str, width: int) -> str:
        return self.op("SimplifiedLayerNormalization", values, np.ones(width, np.float32), epsilon=1e-6)

    def layer_norm(self, values: str, gain: np.ndarray, shift: np.ndarray, epsilon: float = 1e-6) -> str:
        return self.op("LayerNormalization", values, gain, shift, epsilon=epsilon)

    def reshape(self, values: str, *shape: int) -> str:
        """In `shape`, 0 keeps the size of that axis, and -1 takes what is left."""
        return self.op("Reshape", values, np.array(shape, np.int64))

    def slice(self, values: str, axis: int, start: int, stop: int = 2**31) -> str:
        return self.op("Slice", values, *np.array([[start], [stop], [axis]], np.int64))

    def serialize(
        self, inputs: Mapping[str, int], outputs: Mapping[str, str], integers: Collection[str] = ()
    ) -> np.ndarray:
        """The model's bytes, as an array. `inputs` gives each one's number of axes.

        Inputs and outputs are float32, but for the inputs named in `integers`, which are int64.
        """
        declare = helper.make_tensor_value_info
        graph = helper.make_graph(
            self._nodes + [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()],
            "tagmask",
            [
                declare(name, TensorProto.INT64 if name in integers else TensorProto.FLOAT, [None] * axes)
                for name, axes in inputs.items()
            ],
            [declare(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return np.frombuffer(model.SerializeToString(), np.uint8)

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return str(self._constants[-1].name)


class RotatedStream:
    """Folds a fixed rotation of a pre-norm transformer's residual stream into its weights.

    The rotation spreads the stream's few huge channels over all of them, which suits 8 bits (QuaRot,
    Ashkboos et al. 2024). All that is added to the stream is centred too, which makes each layer norm
    a `Graph.rms_norm`.

    Attributes
    ----------
    into : (width, width), multiplies whatever is added to the stream, from the right.
    """

    def __init__(self, width: int) -> None:
        # RandomState, unlike Generator, promises the same numbers in every version, as stored models need.
        q, r = np.linalg.qr(np.random.RandomState(0).standard_normal((width, width)))
        self.rotation = (q * np.sign(np.diag(r))).astype(np.float32)
        self.into = self.rotation - self.rotation.mean(axis=0)

    @classmethod
    def keeping_means(cls, width: int) -> RotatedStream:
        """For a stream that is also read without a layer norm: nothing is centred, and layer norms stay."""
        normal = np.full(width, width**-0.5) - np.eye(width)[0]
        mirror = np.eye(width) - 2 * np.outer(normal, normal) / (
            normal @ normal
        )  # swaps axis 0 with the mean
        stream = cls(width - 1)
        turned = np.hstack([mirror[:, :1], mirror[:, 1:] @ stream.rotation])
        stream.rotation = stream.into = (turned @ mirror).astype(np.float32)
        return stream

    def reading(
        self, weights: Mapping[str, np.ndarray], norm: str, linear: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and bias of the layer `linear`, with the gain and shift of the layer norm before it."""
        matrix, bias = weights[f"{linear}.weight"].T, weights[f"{linear}.bias"]
        gain, shift = weights[f"{norm}.weight"], weights[f"{norm}.bias"]
        return (self.rotation.T * gain) @ matrix, bias + shift @ matrix

    def writing(
        self, weights: Mapping[str, np.ndarray], linear: str, scale: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and bias of a layer that adds to the stream, with its layer `scale` if it has one."""
        into = self.into if scale is None else scale[:, None] * self.into
        return weights[f"{linear}.weight"].T @ into, weights[f"{linear}.bias"] @ into
