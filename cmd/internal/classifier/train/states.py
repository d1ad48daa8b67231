"""Runs the frozen encoder on each segment, once."""

import json
import sqlite3
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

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


@dataclass
class Encoded:
    states: list[NDArray[np.int8]]  # of each distinct segment: tokens by features
    texts: list[list[int]]  # of each text: its segments, as indices of states


def segments(model: Path, texts: list[str]) -> list[list[list[int]]]:
    lines = subprocess.check_output(
        ["go", "run", "./split", model.resolve() / "tokenizer.json"],
        input="\n".join(map(json.dumps, texts)),
        cwd=HERE,
        text=True,
    )
    return [json.loads(line) for line in lines.splitlines()]


def open_encoder(model: Path) -> onnxruntime.InferenceSession:
    encoder = onnx.load(model / "model.onnx")
    encoder.graph.output.extend(onnx.ValueInfoProto(name=name) for name in LAYERS[:-1])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(encoder.SerializeToString(), options)


def run(encoder: onnxruntime.InferenceSession, segment: list[int]) -> bytes:
    ids = np.array([segment])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    states = np.concatenate(encoder.run(LAYERS, inputs), axis=2)
    return bytes(np.rint(states.clip(-LIMIT, LIMIT) * SCALE).astype(np.int8).tobytes())


def encode(model: Path, texts: list[str], cache: Path) -> Encoded:
    encoder = open_encoder(model)
    result = Encoded([], [])
    index: dict[str, int] = {}
    db = sqlite3.connect(cache)
    db.execute("create table if not exists states (ids text primary key, data blob)")
    for done, text in enumerate(segments(model, texts)):
        for segment in text:
            key = str(segment)
            if key in index:
                continue
            found = db.execute("select data from states where ids = ?", [key]).fetchone()
            if not found:
                found = [run(encoder, segment)]
                db.execute("insert into states values (?, ?)", [key, found[0]])
            index[key] = len(result.states)
            result.states.append(np.frombuffer(found[0], np.int8).reshape(len(segment), -1))
        result.texts.append([index[str(segment)] for segment in text])
        if done % 5000 == 0:
            db.commit()
            print(f"encoding: {done} of {len(texts)} texts", flush=True)
    db.commit()
    db.close()
    return result
