"""Runs the frozen encoder on each segment, once."""

import json
import sqlite3
import subprocess
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper

from corpus import HERE

# The middle layers know more of a sentence's form, and the last more of its topic.
LAYERS = [
    "/encoder/layer.1/output/LayerNorm/Add_1_output_0",
    "/encoder/layer.3/output/LayerNorm/Add_1_output_0",
    "last_hidden_state",
]
WIDTH = 384
# States are kept as bytes, in steps of 1/SCALE. The few beyond LIMIT are clipped, in the sidecar too.
SCALE = 40
LIMIT = 127 / SCALE


# The table of word embeddings inside the encoder's graph. Looking a word up costs next to nothing.
WORDS = "embeddings.word_embeddings.weight_"

Segment = tuple[int, ...]  # token ids, between [CLS] and [SEP]
Text = list[Segment]
States = dict[Segment, NDArray[np.int8]]  # tokens by features


def segments(model: Path, texts: list[str]) -> list[Text]:
    lines = subprocess.check_output(
        ["go", "run", "./split", model.resolve() / "tokenizer.json"],
        input="\n".join(map(json.dumps, texts)),
        cwd=HERE,
        text=True,
    )
    return [[*map(tuple, json.loads(line))] for line in lines.splitlines()]


def word_embeddings(model: Path) -> NDArray[np.float32]:
    tensors = {tensor.name: tensor for tensor in onnx.load(model / "model.onnx").graph.initializer}
    table, zero, scale = (
        numpy_helper.to_array(tensors[WORDS + part]) for part in ("quantized", "zero_point", "scale")
    )
    return np.asarray((table.astype(np.float32) - zero) * scale, np.float32)


def open_encoder(model: Path) -> onnxruntime.InferenceSession:
    encoder = onnx.load(model / "model.onnx")
    encoder.graph.output.extend(onnx.ValueInfoProto(name=name) for name in LAYERS[:-1])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(encoder.SerializeToString(), options)


def run(encoder: onnxruntime.InferenceSession, segment: Segment) -> bytes:
    ids = np.array([segment])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    states = np.concatenate(encoder.run(LAYERS, inputs), axis=2)
    return bytes(np.rint(states.clip(-LIMIT, LIMIT) * SCALE).astype(np.int8).tobytes())


def encode(model: Path, wanted: Iterable[Segment], cache: Path) -> States:
    encoder = open_encoder(model)
    states: States = {}
    db = sqlite3.connect(cache)
    db.execute("create table if not exists states (ids text primary key, data blob)")
    for done, segment in enumerate(dict.fromkeys(wanted), 1):
        found = db.execute("select data from states where ids = ?", [str(segment)]).fetchone()
        if not found:
            found = [run(encoder, segment)]
            db.execute("insert into states values (?, ?)", [str(segment), found[0]])
        states[segment] = np.frombuffer(found[0], np.int8).reshape(len(segment), -1)
        if done % 10_000 == 0:
            db.commit()
            print(f"encoding: {done} segments", flush=True)
    db.commit()
    db.close()
    return states
