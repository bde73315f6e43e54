"""Turns a model's published weights into an ONNX graph, with no need for torch.

A graph reads one sequence of token ids. Its large matrices are stored as int8 in blocks, each with a scale
of its own: one scale for a whole tensor is ruined by DeBERTa's outlying activations.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

_BLOCK = 128
CONTRIB = "com.microsoft"


def convert(published: Path, target: Path) -> None:
    """Write the graph for the `config.json` and `model.safetensors` in a folder."""
    config = json.loads((published / "config.json").read_text(encoding="utf-8"))
    architecture = {"bert": _MeanPooledBert, "deberta-v2": _DebertaClassifier}[config["model_type"]]
    onnx.save(architecture(config, load_file(published / "model.safetensors")).build(), target)


class GraphBuilder:
    """Collects the operations of an ONNX graph. Methods take and return the names of tensors."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | list[int] | NDArray[Any], **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self.constant(given) for given in inputs]
        result = f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def constant(self, value: list[int] | NDArray[Any]) -> str:
        name = f"constant_{len(self.constants)}"
        array = np.array(value, np.int64) if isinstance(value, list) else value
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def model(
        self, name: str, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]
    ) -> onnx.ModelProto:
        graph = helper.make_graph(self.nodes, name, inputs, outputs, self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)


class _Encoder(GraphBuilder):
    """The parts that both architectures share."""

    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[Any]]) -> None:
        super().__init__()
        self.config = config
        self.weights = {name.removeprefix("deberta."): value for name, value in weights.items()}
        self.heads: int = config["num_attention_heads"]
        self.head_size: int = config["hidden_size"] // self.heads
        self.layers = [f"encoder.layer.{index}" for index in range(config["num_hidden_layers"])]

    def output(self) -> str:
        raise NotImplementedError

    def build(self) -> onnx.ModelProto:
        ids = helper.make_tensor_value_info("ids", TensorProto.INT64, ["length"])
        output = helper.make_tensor_value_info(self.output(), TensorProto.FLOAT, [1, None])
        return self.model(self.config["model_type"], [ids], [output])

    def weight(self, name: str) -> NDArray[np.float32]:
        return self.weights[name].astype(np.float32)

    def word_vectors(self) -> str:
        table = self.weights["embeddings.word_embeddings.weight"].astype(np.float16)
        return self.op("Cast", self.op("Gather", table, "ids"), to=TensorProto.FLOAT)

    def linear(self, x: str, name: str) -> str:
        matrix = self.weight(f"{name}.weight")
        outputs, inputs = matrix.shape
        blocks = matrix.reshape(outputs, -1, _BLOCK)
        scales = np.abs(blocks).max(axis=2, keepdims=True) / 127 + 1e-12
        levels = (np.round(blocks / scales) + 128).astype(np.uint8)
        layout = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        product = self.op("MatMulNBits", x, levels, scales.reshape(outputs, -1), domain=CONTRIB, **layout)
        return self.op("Add", product, self.weight(f"{name}.bias"))

    def exact_linear(self, x: str, name: str) -> str:
        return self.op("Gemm", x, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"), transB=1)

    def normalise(self, x: str, name: str) -> str:
        gain, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.op("LayerNormalization", x, gain, bias, epsilon=self.config["layer_norm_eps"])

    def by_head(self, x: str, name: str) -> str:
        split = self.op("Reshape", self.linear(x, name), [-1, self.heads, self.head_size])
        return self.op("Transpose", split, perm=[1, 0, 2])

    def flip(self, x: str) -> str:
        return self.op("Transpose", x, perm=[0, 2, 1])

    def attend(self, scores: str, values: str, terms: int) -> str:
        scaled = self.op("Mul", scores, np.array(1 / math.sqrt(self.head_size * terms), np.float32))
        mixed = self.op("MatMul", self.op("Softmax", scaled), values)
        return self.op(
            "Reshape", self.op("Transpose", mixed, perm=[1, 0, 2]), [-1, self.config["hidden_size"]]
        )

    def feed_forward(self, x: str, attended: str, layer: str) -> str:
        x = self.op("Add", x, self.linear(attended, f"{layer}.attention.output.dense"))
        x = self.normalise(x, f"{layer}.attention.output.LayerNorm")
        inner = self.op("Gelu", self.linear(x, f"{layer}.intermediate.dense"), domain=CONTRIB)
        x = self.op("Add", x, self.linear(inner, f"{layer}.output.dense"))
        return self.normalise(x, f"{layer}.output.LayerNorm")


class _MeanPooledBert(_Encoder):
    def output(self) -> str:
        positions = self.weight("embeddings.position_embeddings.weight")
        positions += self.weight("embeddings.token_type_embeddings.weight")[0]
        x = self.op("Add", self.word_vectors(), self.op("Slice", positions, [0], self.op("Shape", "ids")))
        x = self.normalise(x, "embeddings.LayerNorm")
        for layer in self.layers:
            query, key, value = (
                self.by_head(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")
            )
            attended = self.attend(self.op("MatMul", query, self.flip(key)), value, terms=1)
            x = self.feed_forward(x, attended, layer)
        return self.op("ReduceMean", x, axes=[0])


class _DebertaClassifier(_Encoder):
    def output(self) -> str:
        self.locate_tokens()
        x = self.normalise(self.word_vectors(), "embeddings.LayerNorm")
        for layer in self.layers:
            attended = self.attention(x, f"{layer}.attention.self")
            if layer == self.layers[-1]:  # the classifier reads the first token alone
                x, attended = self.op("Slice", x, [0], [1]), self.op("Slice", attended, [0], [1])
            x = self.feed_forward(x, attended, layer)
        pooled = self.op("Gelu", self.exact_linear(x, "pooler.dense"), domain=CONTRIB)
        return self.exact_linear(pooled, "classifier")

    def attention(self, x: str, name: str) -> str:
        query, key, value = (self.by_head(x, f"{name}.{part}_proj") for part in ("query", "key", "value"))
        to_position = self.against_distances(query, f"{name}.key_proj", self.buckets)
        from_position = self.against_distances(key, f"{name}.query_proj", self.flipped_buckets)
        scores = self.op("Add", self.op("MatMul", query, self.flip(key)), to_position)
        return self.attend(self.op("Add", scores, self.flip(from_position)), value, terms=3)

    def locate_tokens(self) -> None:
        """Find the distance bucket of each pair of tokens, and the range of buckets in use."""
        length = self.op("Shape", "ids")
        buckets = self.op("Slice", self.bucket_table(), [0, 0], self.op("Concat", length, length, axis=0))
        self.first_bucket = self.op("Reshape", self.op("ReduceMin", buckets), [1])
        self.end_bucket = self.op("Add", self.op("Reshape", self.op("ReduceMax", buckets), [1]), [1])
        shape = self.op("Concat", [self.heads], length, length, axis=0)
        self.buckets = self.op("Expand", self.op("Sub", buckets, self.first_bucket), shape)
        self.flipped_buckets = self.flip(self.buckets)

    def bucket_table(self) -> NDArray[np.int64]:
        """Near distances have a bucket each; far ones share buckets on a logarithmic scale."""
        span, longest = self.config["position_buckets"], self.config["max_position_embeddings"]
        near = span // 2
        distance = np.subtract.outer(np.arange(longest), np.arange(longest))
        growth = np.log(np.maximum(np.abs(distance), near) / near) / np.log((longest - 1) / near)
        far = np.sign(distance) * (np.ceil(growth * (near - 1)) + near)
        signed = np.where(np.abs(distance) <= near, distance, far)
        table: NDArray[np.int64] = np.clip(signed + span, 0, 2 * span - 1).astype(np.int64)
        return table

    def against_distances(self, x: str, projection: str, buckets: str) -> str:
        """Score tokens against the vectors of their distances, which are projected here, once."""
        vectors = self.weight("encoder.rel_embeddings.weight")
        vectors -= vectors.mean(axis=1, keepdims=True)
        vectors /= np.sqrt(vectors.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        vectors = vectors * self.weight("encoder.LayerNorm.weight") + self.weight("encoder.LayerNorm.bias")
        vectors = vectors @ self.weight(f"{projection}.weight").T + self.weight(f"{projection}.bias")
        by_head = vectors.reshape(-1, self.heads, self.head_size).transpose(1, 2, 0)
        in_use = self.op("Slice", by_head, self.first_bucket, self.end_bucket, [2])
        return self.op("GatherElements", self.op("MatMul", x, in_use), buckets, axis=2)
