"""A DINOv2 of random weights, small enough to build in a test, and a plain reference that runs any DINOv2."""

import numpy as np
from PIL import Image
from safetensors.numpy import save_file
from scipy.special import erf, softmax


def random_weights(width=128, depth=4, registers=2, side=6, seed=0):
    rng = np.random.RandomState(seed)

    def noise(*shape, spread=0.1, mean=0):
        return (mean + spread * rng.standard_normal(shape)).astype(np.float32)

    def norm(name):
        return {f"{name}.weight": noise(width, mean=1), f"{name}.bias": noise(width)}

    def linear(name, outputs, inputs):
        return {f"{name}.weight": noise(outputs, inputs, spread=inputs**-0.5), f"{name}.bias": noise(outputs)}

    weights = norm("layernorm") | {
        "embeddings.cls_token": noise(1, 1, width, spread=1),
        "embeddings.position_embeddings": noise(1, 1 + side**2, width),
        "embeddings.patch_embeddings.projection.weight": noise(width, 3, 14, 14, spread=0.04),
        "embeddings.patch_embeddings.projection.bias": noise(width),
    }
    if registers:
        weights["embeddings.register_tokens"] = noise(1, registers, width, spread=1)
    for layer in (f"encoder.layer.{number}." for number in range(depth)):
        weights |= norm(f"{layer}norm1") | norm(f"{layer}norm2")
        for name in ("attention.query", "attention.key", "attention.value", "output.dense"):
            weights |= linear(f"{layer}attention.{name}", width, width)
        weights |= linear(f"{layer}mlp.fc1", 2 * width, width) | linear(f"{layer}mlp.fc2", width, 2 * width)
        weights |= {f"{layer}layer_scale{n}.lambda1": noise(width, mean=0.4) for n in (1, 2)}
    return weights


def write_backbone(folder, weights):
    folder.mkdir(parents=True, exist_ok=True)
    save_file(weights, folder / "model.safetensors")
    return folder


def reference_tokens(weights, rgb):
    """For the patches of `rgb`: the last layer, the class token's attention, and each layer's input."""
    rows, columns = rgb.shape[0] // 14, rgb.shape[1] // 14
    width = weights["layernorm.weight"].size

    def norm(values, name):
        centred = values - values.mean(axis=1, keepdims=True)
        scaled = centred / np.sqrt(centred.var(axis=1, keepdims=True) + 1e-6)
        return scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(values, name):
        return values @ weights[f"{name}.weight"].reshape(-1, values.shape[1]).T + weights[f"{name}.bias"]

    pixels = (rgb / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    patches = pixels.reshape(rows, 14, columns, 14, 3).transpose(0, 2, 4, 1, 3).reshape(rows * columns, -1)
    positions = weights["embeddings.position_embeddings"][0]
    side = round((len(positions) - 1) ** 0.5)
    planes = [Image.fromarray(np.array(plane).reshape(side, side)) for plane in positions[1:].T]
    resized = np.array([np.ravel(p.resize((columns, rows), Image.Resampling.BICUBIC)) for p in planes]).T
    stream = np.vstack(
        [
            weights["embeddings.cls_token"][0] + positions[0],
            weights.get("embeddings.register_tokens", np.empty((1, 0, width)))[0],
            linear(patches, "embeddings.patch_embeddings.projection") + resized,
        ]
    )
    own, inputs = np.s_[-rows * columns :], []
    for number in range(sum(name.endswith("norm1.weight") for name in weights)):
        layer = f"encoder.layer.{number}."
        inputs.append(stream[own])
        normed = norm(stream, f"{layer}norm1")
        query, key, value = (
            linear(normed, f"{layer}attention.attention.{name}").reshape(len(stream), -1, 64).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        logits = query @ key.swapaxes(1, 2) / 8
        mixed = (softmax(logits, axis=2) @ value).swapaxes(0, 1).reshape(stream.shape)
        change = linear(mixed, f"{layer}attention.output.dense")
        stream = stream + weights[f"{layer}layer_scale1.lambda1"] * change
        hidden = linear(norm(stream, f"{layer}norm2"), f"{layer}mlp.fc1")
        change = linear(hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{layer}mlp.fc2")
        stream = stream + weights[f"{layer}layer_scale2.lambda1"] * change
    attention = softmax(logits[:, 0, own], axis=1).mean(axis=0) * rows * columns
    return norm(stream, "layernorm")[own], attention, inputs
