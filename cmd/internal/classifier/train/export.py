"""Writes the trained weights as the two ONNX files that the sidecar embeds."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from network import REACH, VECTOR, Weights
from states import LAYERS, LIMIT, WIDTH

OPSET = 11  # the encoder's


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

    def near(self, x: str) -> str:
        """Sums, for each row, the rows within REACH of it."""
        image = self.op("Unsqueeze", x, axes=[0, 1])
        kernel = self.constant([[[[1]] * REACH + [[0]] + [[1]] * REACH]])
        return self.op("Squeeze", self.op("Conv", image, kernel, pads=[REACH, 0] * 2), axes=[0, 1])

    def output(self, name: str, x: str) -> None:
        self.proto.node.append(helper.make_node("Identity", [x], [name]))
        self.proto.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))


def segment_head(weights: Weights) -> onnx.ModelProto:
    """Has no header, since it is merged into the encoder's graph."""
    g = Graph(weights)
    states = g.op("Clip", g.op("Concat", *LAYERS, axis=-1), g.constant(-LIMIT), g.constant(LIMIT))
    found = g.op("Relu", g.layer("token", states))
    strongest = g.op("ReduceMax", found, axes=[1], keepdims=0)
    usual, mean = (g.op("ReduceMean", x, axes=[1], keepdims=0) for x in (found, states))
    vector = g.op("Relu", g.layer("segment", strongest, usual, mean))
    topic = g.unit(g.columns(mean, -WIDTH, len(LAYERS) * WIDTH))
    g.output("vector", g.op("Concat", vector, topic, g.constant([[1]]), axis=-1))
    return onnx.ModelProto(graph=g.proto)


def context_head(weights: Weights, threshold: float) -> onnx.ModelProto:
    """Moves the threshold to 0, where the probability is a half."""
    g = Graph(weights)
    g.proto.name = "context"
    edges = [0, VECTOR, VECTOR + WIDTH, VECTOR + WIDTH + 1]
    g.proto.input.append(helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["n", edges[-1]]))
    vector, topic, one = (g.columns("vectors", edges[i], edges[i + 1]) for i in range(3))
    count = g.near(one)
    around = g.op("Div", g.near(vector), g.op("Max", count, g.constant(1)))
    on_topic = g.op("Mul", g.dot(topic, g.unit(g.near(topic))), g.constant(4))
    hidden = g.op("Relu", g.layer("context", vector, around, on_topic, g.op("Min", count, g.constant(3))))
    g.output("logits", g.op("Sub", g.layer("logit", vector, hidden), g.constant(threshold)))
    return helper.make_model(g.proto, ir_version=6, opset_imports=[helper.make_opsetid("", OPSET)])


def export(weights: Weights, threshold: float, folder: Path) -> None:
    (folder / "segment.onnx").write_bytes(segment_head(weights).SerializeToString())
    (folder / "context.onnx").write_bytes(context_head(weights, threshold).SerializeToString())
