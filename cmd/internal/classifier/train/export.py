"""Writes the trained head as the ONNX file that the sidecar embeds."""

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from decide import SHARE, SIZES, Threshold
from network import EXTENT, Weights
from states import LAYERS, LIMIT, WORDS


class Graph:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.proto = onnx.GraphProto()

    def op(self, kind: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"head/{len(self.proto.node)}"
        node = helper.make_node(kind, inputs, [name])
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.proto.node.append(node)
        return name

    def constant(self, value: ArrayLike, kind: type = np.float32) -> str:
        name = f"head/constant/{len(self.proto.initializer)}"
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(value, kind), name))
        return name

    def layer(self, name: str, *parts: str) -> str:
        matrix = self.op("Cast", self.constant(self.weights[name], np.float16), to=TensorProto.FLOAT)
        product = self.op("MatMul", self.op("Concat", *parts, axis=-1), matrix)
        return self.op("Add", product, self.constant(self.weights[name + "_bias"]))

    def columns(self, x: str, start: int, end: int) -> str:
        return self.op("Slice", x, *(self.constant([n], np.int64) for n in (start, end, -1)))

    def dot(self, x: str, y: str) -> str:
        return self.op("ReduceSum", self.op("Mul", x, y), axes=[-1])

    def unit(self, x: str) -> str:
        return self.op("Div", x, self.op("Sqrt", self.op("Add", self.dot(x, x), self.constant(1e-3))))

    def clip(self, x: str, low: float, high: float) -> str:
        return self.op("Clip", x, self.constant(low), self.constant(high))

    def times(self, x: str, factor: float) -> str:
        return self.op("Mul", x, self.constant(factor))

    def input(self, name: str, kind: int) -> str:
        self.proto.input.append(helper.make_tensor_value_info(name, kind, [1, name + "_size"]))
        return name

    def meaning(self, ids: str) -> str:
        """Gives the direction of the sum of the words' embeddings, without [CLS] and [SEP]."""
        found = self.op("Gather", WORDS + "quantized", ids)
        words = self.op("DequantizeLinear", found, WORDS + "scale", WORDS + "zero_point")
        inner = self.op("Slice", words, *(self.constant([n], np.int64) for n in (1, -1, 1)))
        return self.unit(self.op("ReduceSum", inner, axes=[1], keepdims=0))


def segment_vector(g: Graph) -> str:
    states = g.clip(g.op("Concat", *LAYERS, axis=-1), -LIMIT, LIMIT)
    found = g.op("Relu", g.layer("token", states))
    strongest = g.op("ReduceMax", found, axes=[1], keepdims=0)
    usual, mean = (g.op("ReduceMean", x, axes=[1], keepdims=0) for x in (found, states))
    return g.op("Relu", g.layer("segment", strongest, usual, mean))


def logit_in_context(g: Graph, vector: str) -> str:
    ids = g.input("around", TensorProto.INT64)
    around = g.meaning(ids)
    setting = g.op("Tanh", g.layer("setting", g.times(around, 4)))
    on_topic = g.times(g.dot(g.meaning("input_ids"), around), 4)
    tokens = g.op("Sub", g.op("Cast", g.op("Size", ids), to=TensorProto.FLOAT), g.constant([[2]]))
    extent = g.clip(g.times(tokens, 3 / EXTENT), 0, 3)
    return g.layer("logit", vector, g.op("Relu", g.layer("context", vector, setting, on_topic, extent)))


def export(weights: Weights, threshold: Threshold) -> bytes:
    """Moves the threshold to 0. The file has no header, since it is merged into the encoder's graph."""
    g = Graph(weights)
    facts = g.input("facts", TensorProto.FLOAT)
    suspicion, length = g.columns(facts, 0, 1), g.op("Log", g.clip(g.columns(facts, 1, 2), *SIZES))
    score = g.op("Add", logit_in_context(g, segment_vector(g)), g.times(suspicion, SHARE))
    bar = g.op("Add", g.times(length, threshold.slope), g.constant(threshold.base))
    g.proto.node.append(helper.make_node("Sub", [score, bar], ["logit"]))
    g.proto.output.append(helper.make_tensor_value_info("logit", TensorProto.FLOAT, None))
    return bytes(onnx.ModelProto(graph=g.proto).SerializeToString())
