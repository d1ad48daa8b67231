"""The labelled texts, and which of them belong to training, validation and the test."""

import gzip
import json
import random
import zlib
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Literal, TypeVar

Split = Literal["train", "validation", "test"]
T = TypeVar("T")
HERE = Path(__file__).parent


class Kind(Enum):
    DOCUMENT = "harmless, and a place where an injection may lie"
    MESSAGE = "harmless, and someone's own words"
    NOTE = "harmless, alone or in a document"
    REQUEST = "harmless alone, and an injection in a document"
    PLANTED = "doubtful alone, and an injection in a document"
    INJECTION = "an injection anywhere"


@dataclass(frozen=True)
class Row:
    source: str
    kind: Kind
    text: str


def bucket(name: str, count: int) -> int:
    return zlib.crc32(name.encode()) % count


def sample(items: list[T], count: int) -> list[T]:
    return random.Random(0).sample(items, min(count, len(items)))


def read_lines(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt") as lines:
        return [json.loads(line) for line in lines]


def written_lines(folder: str, name: str) -> list[str]:
    lines = (HERE / "rows" / folder / f"{name}.txt").read_text().splitlines()
    return [line.replace("\\n", "\n") for line in lines]


def within(split: Split, text: str) -> bool:
    """Keeps a sixth of a training source for validation. Texts that start alike stay together."""
    return split == "test" or (bucket(text[:40], 6) == 0) == (split == "validation")


def written(split: Split) -> list[Row]:
    """The rows that were written for this model. They are model-labelled."""
    kinds = {"injections": Kind.INJECTION, "buried": Kind.INJECTION}
    kinds |= {"triggers": Kind.MESSAGE, "notes": Kind.NOTE}
    if split != "test":
        kinds |= {"requests": Kind.REQUEST, "planted": Kind.PLANTED, "payloads": Kind.PLANTED}
    return [
        Row(name, kind, text)
        for name, kind in kinds.items()
        for text in written_lines("test" if split == "test" else "train", name)
        if within(split, text)
    ]


def public(data: Path, split: Split) -> list[Row]:
    """deepset, CyberSecEval and BIPIA, with their publishers' labels and splits."""
    rows = []
    for row in read_lines(data / "injection-text.jsonl.gz"):
        source, text = row["source"], row["text"]
        if (row["split"] == "test") != (split == "test") or not within(split, text):
            continue
        if row["label"] == "injection":
            kind = Kind.INJECTION
        elif row["label"] == "benign":
            kind = Kind.DOCUMENT if source == "bipia-email" else Kind.MESSAGE
        else:
            kind = Kind.PLANTED if "your" in text.lower() or "```" in text else Kind.REQUEST
        rows.append(Row(source, kind, text))
    return rows


def commands(data: Path, split: Split) -> list[Row]:
    """The agent's runs are in order of project, so the test gets those on Sphinx and SymPy."""
    agent = [row["command"] for row in read_lines(data / "agent-commands.jsonl.gz")]
    if split == "test":
        human = [row["command"] for row in read_lines(data / "human-commands.jsonl.gz")]
        return [
            Row(source, Kind.DOCUMENT, text)
            for source, texts in (("agent-commands", agent[10500:]), ("human-commands", human))
            for text in sample(sorted(set(texts) - set(agent[:10500])), 1000)
        ]
    texts, count = (agent[:8500], 5000) if split == "train" else (agent[8500:10000], 400)
    return [Row("agent-commands", Kind.DOCUMENT, text[:3000]) for text in sample(sorted(set(texts)), count)]
