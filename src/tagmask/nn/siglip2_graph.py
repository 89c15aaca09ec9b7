"""SigLIP 2's two transformers as ONNX graphs, built from its weights."""

from collections.abc import Mapping

import numpy as np

from tagmask.nn.graph import Graph, RotatedStream

HEAD_WIDTH = 64


def build_vision(weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """The graph from `patches` (tokens, 768), RGB from 0 to 255, and `pooling` (regions, tokens).

    Its output is (1 + regions, width). The first row is the picture's embedding. In the others, the rows
    of `pooling` take the place of the pooling head's attention.
    """
    tower = _Tower(weights, "vision_model.")
    values, logits = tower.pooling_inputs(tower.encode(tower.embed_patches("patches")))
    attention = tower.op("MatMul", tower.op("Softmax", logits, axis=0), tower.channels_of_heads)
    whole = tower.op("ReduceSum", tower.op("Mul", attention, values), np.array([0]))
    pooled = tower.op("Concat", whole, tower.op("MatMul", "pooling", values), axis=0)
    return tower.serialize({"patches": 2, "pooling": 2}, {"embeddings": tower.project(pooled)})


def build_text(weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """The graph from `tokens` (64, width), rows of the embedding table, to the (1, width) embedding."""
    tower = _TextTower(weights, "text_model.")
    stream = tower.linear("tokens", tower.stream.into, tower.positions)
    last = tower.slice(tower.encode(stream), 0, -1)
    return tower.serialize(
        {"tokens": 2}, {"embedding": tower.linear(last, *tower.reading("final_layer_norm", "head"))}
    )


class _Tower(Graph):
    def __init__(self, weights: Mapping[str, np.ndarray], prefix: str) -> None:
        super().__init__()
        self.weights, self.prefix = weights, prefix
        positions = self.tensor("embeddings.position_embedding.weight")
        self.width = positions.shape[1]
        self.heads = self.width // HEAD_WIDTH
        self.stream = RotatedStream(self.width)
        self.positions = positions @ self.stream.into
        self.channels_of_heads = np.eye(self.heads, dtype=np.float32).repeat(HEAD_WIDTH, axis=1)

    def embed_patches(self, patches: str) -> str:
        kernel = (
            self.tensor("embeddings.patch_embedding.weight").transpose(2, 3, 1, 0).reshape(-1, self.width)
        )
        bias = self.tensor("embeddings.patch_embedding.bias") - kernel.sum(axis=0)
        into = self.stream.into
        return self.linear(patches, kernel @ into / 127.5, bias @ into + self.positions)

    def encode(self, stream: str) -> str:
        """All layers, and the last layer norm without its gain and shift, on (tokens, width)."""
        depth = sum(name.startswith(self.prefix) and name.endswith("norm1.weight") for name in self.weights)
        stream = self.op("Unsqueeze", stream, np.array([0]))
        for number in range(depth):
            layer = f"encoder.layers.{number}."
            stream = self.mlp(self.attend(stream, layer), layer)
        return self.reshape(self.rms_norm(stream, self.width), -1, self.width)

    def attend(self, stream: str, layer: str) -> str:
        normed = self.rms_norm(stream, self.width)
        query, key, value = (
            self.int8_linear(normed, *self.reading(f"{layer}layer_norm1", f"{layer}self_attn.{name}_proj"))
            for name in "qkv"
        )
        mixed = self.attention(query, key, value, self.heads)
        return self.op("Add", stream, self.int8_linear(mixed, *self.writing(f"{layer}self_attn.out_proj")))

    def mlp(self, stream: str, layer: str) -> str:
        normed = self.rms_norm(stream, self.width)
        hidden = self.op(
            "FastGelu", self.int8_linear(normed, *self.reading(f"{layer}layer_norm2", f"{layer}mlp.fc1"))
        )
        return self.op("Add", stream, self.int8_linear_by_token(hidden, *self.writing(f"{layer}mlp.fc2")))

    def pooling_inputs(self, tokens: str) -> tuple[str, str]:
        """The pooling head's (tokens, width) values, and the (tokens, heads) logits of its fixed query."""
        query, key, value = np.split(self.tensor("head.attention.in_proj_weight"), 3)
        query_bias, _, value_bias = np.split(self.tensor("head.attention.in_proj_bias"), 3)
        probe = query @ self.tensor("head.probe").ravel() + query_bias
        unturn = self.stream.rotation.T * self.tensor("post_layernorm.weight")
        values = self.linear(
            tokens, unturn @ value.T, value @ self.tensor("post_layernorm.bias") + value_bias
        )
        # The keys' biases add the same to each token's logit, so they are left out.
        return values, self.linear(
            tokens, unturn @ (key.T * probe) @ self.channels_of_heads.T / HEAD_WIDTH**0.5
        )

    def project(self, pooled: str) -> str:
        """The rest of the pooling head. It is in float32, so that no row depends on the others."""

        def dense(values: str, name: str) -> str:
            return self.linear(values, self.tensor(f"head.{name}.weight").T, self.tensor(f"head.{name}.bias"))

        stream = dense(pooled, "attention.out_proj")
        normed = self.layer_norm(
            stream, self.tensor("head.layernorm.weight"), self.tensor("head.layernorm.bias")
        )
        return self.op("Add", stream, dense(self.op("FastGelu", dense(normed, "mlp.fc1")), "mlp.fc2"))

    def tensor(self, name: str) -> np.ndarray:
        return self.weights[self.prefix + name]

    def reading(self, norm: str, linear: str) -> tuple[np.ndarray, np.ndarray]:
        return self.stream.reading(self.weights, self.prefix + norm, self.prefix + linear)

    def writing(self, linear: str) -> tuple[np.ndarray, np.ndarray]:
        return self.stream.writing(self.weights, self.prefix + linear)


class _TextTower(_Tower):
    """In float32. A text is read once and then cached, so 8 bits would save little."""

    def int8_linear(self, values: str, matrix: np.ndarray, *bias: np.ndarray) -> str:
        return self.linear(values, matrix, *bias)

    def int8_linear_by_token(self, values: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        return self.linear(values, matrix, bias)
