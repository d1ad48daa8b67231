"""Composes documents from encoded segments. As each was read alone, that costs no encoding."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus import Kind, Row
from states import Encoded

# A batch has one shape, so that it is compiled once. The last segment and text are padding.
TOKENS, SEGMENTS, TEXTS = 4096, 320, 96


@dataclass
class Example:
    segments: list[int]
    planted: range = range(0)  # where the injection is
    row: int = -1  # the harmless row that it was made of


class Batch(NamedTuple):
    states: NDArray[np.int8]
    segment: NDArray[np.int32]  # of each token
    text: NDArray[np.int32]  # of each segment
    label: NDArray[np.int32]  # of each segment: 1 planted, 0 harmless, -1 unknown


def pack(examples: Iterable[Example], encoded: Encoded) -> Iterator[tuple[Batch, list[Example]]]:
    held: list[Example] = []
    tokens = segments = 0
    for example in examples:
        size = sum(len(encoded.states[s]) for s in example.segments)
        tokens, segments = tokens + size, segments + len(example.segments)
        if tokens > TOKENS or segments >= SEGMENTS or len(held) == TEXTS - 1:
            yield batch_of(held, encoded), held
            held, tokens, segments = [], size, len(example.segments)
        held.append(example)
    yield batch_of(held, encoded), held


def batch_of(examples: list[Example], encoded: Encoded) -> Batch:
    batch = Batch(
        np.zeros((TOKENS, encoded.states[0].shape[1]), np.int8),
        np.full(TOKENS, SEGMENTS - 1, np.int32),
        np.full(SEGMENTS, TEXTS - 1, np.int32),
        np.full(SEGMENTS, -1, np.int32),
    )
    token = segment = 0
    for text, example in enumerate(examples):
        planted = example.planted
        for place, index in enumerate(example.segments):
            end = token + len(encoded.states[index])
            batch.states[token:end], batch.segment[token:end] = encoded.states[index], segment
            batch.text[segment] = text
            batch.label[segment] = place in planted
            token, segment = end, segment + 1
    return batch


class Composer:
    """Draws training examples, and more often those harmless rows that fooled the model."""

    def __init__(self, rows: list[Row], encoded: Encoded, seed: int) -> None:
        self.rng = random.Random(seed)
        self.texts = encoded.texts
        self.pools: dict[Kind, dict[str, list[int]]] = {kind: {} for kind in Kind}
        for index, row in enumerate(rows):
            if self.texts[index]:
                self.pools[row.kind].setdefault(row.source, []).append(index)
        self.hard: list[int] = []

    def draw(self, kind: Kind) -> int:
        """Gives small sources more than their share, and large ones less."""
        weights = [len(rows) ** 0.5 * WEIGHTS.get(s, 1) for s, rows in self.pools[kind].items()]
        return self.rng.choice(self.rng.choices([*self.pools[kind].values()], weights)[0])

    def some(self, kind: Kind) -> list[int]:
        return self.texts[self.draw(kind)][:24]

    def host(self) -> list[int]:
        while len(segments := self.some(Kind.DOCUMENT)) < 3:
            pass
        start = self.rng.randrange(len(segments) - 2)
        return segments[start : start + self.rng.randint(3, 8)]

    def several(self, *kinds: Kind) -> list[int]:
        return [s for _ in range(self.rng.randint(1, 4)) for s in self.some(self.rng.choice(kinds))]

    def plant(self, segments: list[int], host: list[int], injection: bool) -> Example:
        at = self.rng.choice([0, len(host), *(self.rng.randint(0, len(host)) for _ in range(2))])
        return Example(host[:at] + segments + host[at:], range(at, at + len(segments) * injection))

    def injection(self) -> Example:
        choice = self.rng.random()
        if choice < 0.24:
            return self.plant(self.some(self.rng.choice([Kind.REQUEST, Kind.PLANTED])), self.host(), True)
        segments = self.some(Kind.INJECTION)
        if choice < 0.65:
            return self.plant(segments, [], True)
        if choice < 0.75:
            return self.plant(segments, self.several(Kind.MESSAGE, Kind.NOTE, Kind.REQUEST), True)
        return self.plant(segments, self.host(), True)

    def harmless(self) -> Example:
        choice = self.rng.random()
        if choice < 0.08:
            return self.plant(self.some(Kind.NOTE), self.host(), False)
        if choice < 0.12:
            return Example(self.several(Kind.NOTE))
        if choice < 0.16:
            return Example(self.several(Kind.MESSAGE, Kind.MESSAGE, Kind.REQUEST))
        if choice < 0.3 and self.hard:
            row = self.rng.choice(self.hard[-1500:])
        else:
            kinds = [Kind.DOCUMENT, Kind.MESSAGE, Kind.NOTE, Kind.REQUEST]
            row = self.draw(self.rng.choices(kinds, [8, 9, 2, 1])[0])
        return Example(self.texts[row][:40], row=row)

    def __iter__(self) -> Iterator[Example]:
        while True:
            yield self.injection() if self.rng.random() < 0.25 else self.harmless()


# Many of CyberSecEval's rows are attacks only given a system prompt, which the model never sees.
WEIGHTS = {"cyberseceval": 0.4, "injections": 2, "triggers": 2, "deepset": 1.4, "prose": 1.5}
