"""Turns the published weights of a Granite language model into ONNX graphs, with no need for torch.

Each layer is a graph of its own, so that a caller can stop halfway and conversion holds one layer at a time.

Matrices are multiplied as plain 8-bit integers, with one scale for each token and one for each output. On
AVX2 that is over twice as fast as the blocks that `local/graphs.py` uses. But a language model has a few very
large activations, beside which all others would round to zero. So both sides are first rotated by a Hadamard
matrix, which spreads a large value over its neighbours and leaves the product as it was.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from turnproof.judges.builtin.language_model import CONFIG, WORD_VECTORS, layer_file
from turnproof.judges.local.downloads import GRAPH
from turnproof.judges.local.graphs import CONTRIB, GraphBuilder

_ROTATED_TOGETHER = 128
# AVX2 adds two products in 16 bits. With weights of 7 bits that cannot overflow, so all processors agree.
_LARGEST_WEIGHT = 63
_LARGEST_ACTIVATION = 127
_EMBEDDING = "model.embed_tokens.weight"

Matrix = NDArray[np.float32]


def convert(published: Path, target: Path) -> None:
    """Fills `target` from the `config.json` and safetensors files in `published`."""
    config = json.loads((published / CONFIG).read_text(encoding="utf-8"))
    weights = _Weights(published)
    for index in range(config["num_hidden_layers"]):
        _save(_Decoder(config, weights).layer(f"model.layers.{index}"), target / layer_file(index))
    np.save(target / WORD_VECTORS, weights.read(_EMBEDDING).astype(np.float16))
    _save(_Decoder(config, weights).head(), target / GRAPH)
    shutil.copyfile(published / CONFIG, target / CONFIG)


def _save(graph: onnx.ModelProto, path: Path) -> None:
    """With its weights in a file of their own. Loaded from inside the graph, they take 40% more memory."""
    weights = path.with_suffix(".weights")
    weights.unlink(missing_ok=True)  # onnx would append to what an interrupted conversion left
    onnx.save(graph, path, save_as_external_data=True, location=weights.name)


class _Weights:
    """The tensors of all the safetensors files in a folder. They are bfloat16, which onnx teaches numpy."""

    def __init__(self, folder: Path) -> None:
        self._files: dict[str, Path] = {}
        for path in folder.glob("*.safetensors"):
            with safe_open(path, "numpy") as tensors:
                self._files |= dict.fromkeys(tensors.keys(), path)

    def read(self, name: str) -> Matrix:
        # Opened anew each time, so that the pages that were read do not add up in memory.
        with safe_open(self._files[name], "numpy") as tensors:
            tensor: Matrix = tensors.get_tensor(name).astype(np.float32)
        return tensor


def _hadamard(size: int) -> Matrix:
    """A rotation that mixes all of its inputs equally. The size is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    rotation: Matrix = (matrix / np.sqrt(size)).astype(np.float32)
    return rotation


_ROTATION = _hadamard(_ROTATED_TOGETHER)


def _floats(*names: str) -> list[onnx.ValueInfoProto]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]


class _Decoder(GraphBuilder):
    """Builds one graph. A state has a row for each token; keys and values are by head, then by token."""

    def __init__(self, config: dict[str, Any], weights: _Weights) -> None:
        super().__init__()
        self.config, self.weights = config, weights
        self.heads: int = config["num_attention_heads"]
        self.key_heads: int = config["num_key_value_heads"]
        self.head_size: int = config.get("head_dim") or config["hidden_size"] // self.heads

    def layer(self, name: str) -> onnx.ModelProto:
        """From the new tokens' states and the keys and values so far, to the next of each."""
        normal = self.normalise("state", f"{name}.input_layernorm")
        attended, keys, values = self.attention(normal, f"{name}.self_attn")
        state = self.op("Add", "state", attended)
        normal = self.normalise(state, f"{name}.post_attention_layernorm")
        state = self.op("Add", state, self.feed_forward(normal, f"{name}.mlp"))
        return self.model(
            name, _floats("state", "cos", "sin", "mask", "keys", "values"), _floats(state, keys, values)
        )

    def head(self) -> onnx.ModelProto:
        """From the last layer's state to the log odds of each next token."""
        matrix = self.weights.read(_EMBEDDING) / self.config["logits_scaling"]
        (logits,) = self.multiply(self.normalise("state", "model.norm"), matrix)
        return self.model("head", _floats("state"), _floats(logits))

    def attention(self, state: str, name: str) -> tuple[str, str, str]:
        query, key, value = self.multiply(
            state,
            self.matrix(f"{name}.q_proj") * self.config["attention_multiplier"],
            self.matrix(f"{name}.k_proj"),
            self.matrix(f"{name}.v_proj"),
        )
        queries = self.with_position(self.by_head(query, self.heads))
        keys = self.op("Concat", "keys", self.with_position(self.by_head(key, self.key_heads)), axis=1)
        values = self.op("Concat", "values", self.by_head(value, self.key_heads), axis=1)
        # Several heads of queries share each head of keys and values.
        groups = [self.key_heads, self.heads // self.key_heads, -1, self.head_size]
        columns = self.op("Unsqueeze", self.op("Transpose", keys, perm=[0, 2, 1]), [1])
        scores = self.op("Add", self.op("MatMul", self.op("Reshape", queries, groups), columns), "mask")
        mixed = self.op("MatMul", self.op("Softmax", scores), self.op("Unsqueeze", values, [1]))
        by_token = self.op("Reshape", self.op("Transpose", mixed, perm=[2, 0, 1, 3]), [0, -1])
        return self.residual(by_token, f"{name}.o_proj"), keys, values

    def feed_forward(self, state: str, name: str) -> str:
        gate, inner = self.multiply(state, self.matrix(f"{name}.gate_proj"), self.matrix(f"{name}.up_proj"))
        opened = self.op("Mul", gate, self.op("Sigmoid", gate))
        return self.residual(self.op("Mul", opened, inner), f"{name}.down_proj")

    def residual(self, state: str, name: str) -> str:
        return self.multiply(state, self.matrix(name) * self.config["residual_multiplier"])[0]

    def matrix(self, name: str) -> Matrix:
        return self.weights.read(f"{name}.weight")

    def normalise(self, state: str, name: str) -> str:
        epsilon = self.config["rms_norm_eps"]
        return self.op("SimplifiedLayerNormalization", state, self.matrix(name), epsilon=epsilon, axis=-1)

    def by_head(self, state: str, heads: int) -> str:
        return self.op("Transpose", self.op("Reshape", state, [-1, heads, self.head_size]), perm=[1, 0, 2])

    def with_position(self, heads: str) -> str:
        """Rotary position embedding."""
        half = self.head_size // 2
        first = self.op("Slice", heads, [0], [half], [2])
        second = self.op("Slice", heads, [half], [self.head_size], [2])
        turned = self.op("Concat", self.op("Neg", second), first, axis=2)
        return self.op("Add", self.op("Mul", heads, "cos"), self.op("Mul", turned, "sin"))

    def multiply(self, state: str, *matrices: Matrix) -> list[str]:
        """The state times each matrix, which has a row for each output."""
        blocks = self.op("MatMul", self.op("Reshape", state, [-1, _ROTATED_TOGETHER]), _ROTATION)
        rotated = self.op("Reshape", blocks, [-1, matrices[0].shape[1]])
        largest = self.op("ReduceMax", self.op("Abs", rotated), axes=[1])
        largest = self.op("Max", largest, np.array(1e-12, np.float32))
        step, zero = np.array(1 / _LARGEST_ACTIVATION, np.float32), np.array(128, np.uint8)
        levels = self.op("QuantizeLinear", self.op("Div", rotated, largest), step, zero)
        products = []
        for matrix in matrices:
            weights, scales = _as_integers(matrix)
            product = self.op("MatMulIntegerToFloat", levels, weights, step, scales, zero, domain=CONTRIB)
            products.append(self.op("Mul", product, largest))
        return products


def _as_integers(matrix: Matrix) -> tuple[NDArray[np.int8], Matrix]:
    """The rotated matrix with a column for each output, and the scale of each column."""
    rotated = (matrix.reshape(-1, _ROTATED_TOGETHER) @ _ROTATION).reshape(matrix.shape)
    scales = np.abs(rotated).max(axis=1) / _LARGEST_WEIGHT + np.float32(1e-12)
    rotated /= scales[:, None]
    return np.rint(rotated, out=rotated).astype(np.int8).T, scales
