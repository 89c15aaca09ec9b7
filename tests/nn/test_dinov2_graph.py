import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

from tagmask.nn.dinov2 import Dinov2
from tagmask.nn.dinov2_graph import build_network
from tagmask.util.arrays import unit
from tests.tiny_vit import random_weights, reference_tokens

RGB = np.random.default_rng(0).integers(0, 256, (5 * 14, 8 * 14, 3), np.uint8)


def cosines(found, expected):
    return (unit(found.reshape(expected.shape)) * unit(expected)).sum(axis=1)


@pytest.mark.parametrize("registers", [0, 2])
@pytest.mark.parametrize("in_integers", [False, True])
def test_the_graph_agrees_with_a_plain_transformer(registers, in_integers, monkeypatch):
    monkeypatch.setattr("tagmask.nn.dinov2.IS_FAST", in_integers)
    weights = random_weights(registers=registers)
    tokens = Dinov2(build_network(weights)).encode(RGB, (5, 8))
    last, attention, inputs = reference_tokens(weights, RGB)
    assert cosines(tokens.last, last).min() > 0.999
    assert_allclose(tokens.last.reshape(last.shape), last, atol=0.1)
    assert_allclose(tokens.attention.ravel(), attention, rtol=0.1)

    # Stored heads read these very projections, so the rotation may never change.
    q, r = np.linalg.qr(np.random.RandomState(0).standard_normal((128, 128)))
    projection = (q * np.sign(np.diag(r)))[:, :64]
    middle = [(x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True) @ projection for x in inputs]
    assert cosines(tokens.middle, np.hstack(middle[1:])).min() > 0.999


def test_a_huge_channel_does_not_flatten_the_others():
    weights = random_weights()
    weights["embeddings.patch_embeddings.projection.bias"][7] = 100
    last = reference_tokens(weights, RGB)[0]
    found = Dinov2(build_network(weights)).encode(RGB, (5, 8)).last.reshape(last.shape)
    assert cosines(found - found.mean(axis=0), last - last.mean(axis=0)).mean() > 0.98


def test_no_pair_of_products_can_saturate_sixteen_bits():
    """Without VNNI, x86 multiplies with pmaddubsw, which adds two uint8 x int8 products into an int16."""
    matrices = []
    for name, array in build_network(random_weights()).items():
        if name.startswith("step"):
            graph = onnx.load_from_string(array.tobytes()).graph
            constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
            matrices += [constants[n.input[1]] for n in graph.node if n.op_type == "DynamicQuantizeMatMul"]
    assert len(matrices) == 6 * 4
    assert 2 * 255 * max(np.abs(matrix.astype(int)).max() for matrix in matrices) <= np.iinfo(np.int16).max
