"""Composes examples from encoded segments. As each was read alone, a new context costs no encoding."""

import functools
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corpus import Kind, Row
from states import LAYERS, WIDTH, Segment, States, Text

# A batch has one shape, so that it is compiled once. The last segment and example are padding.
TOKENS, SEGMENTS, EXAMPLES = 3072, 192, 160
# How many segments on either side are a segment's context.
REACH = 3
# Many of CyberSecEval's rows are attacks only given a system prompt, which the model never sees.
WEIGHTS = {"cyberseceval": 0.4, "injections": 1.7, "buried": 2.5, "triggers": 2, "deepset": 1.4}

Place = tuple[int, int]  # a row, and a segment of it


@dataclass
class Example:
    text: Text
    judged: range  # the rest of the text is only context
    injection: bool = False


class Batch(NamedTuple):
    states: NDArray[np.int8]
    segment: NDArray[np.int32]  # of each token
    own: NDArray[np.float32]  # of each segment: the sum of its words' embeddings
    around: NDArray[np.float32]  # and that of its context's
    extent: NDArray[np.float32]  # how many tokens its context has
    example: NDArray[np.int32]
    label: NDArray[np.int32]  # 1 planted, 0 harmless, -1 padding


def single(text: Text, place: int) -> Example:
    return Example(text, range(place, place + 1))


class Packer:
    def __init__(self, states: States, words: NDArray[np.float32]) -> None:
        self.states = states
        self.meaning = functools.cache(lambda segment: words[list(segment[1:-1])].sum(0))

    def pack(self, examples: Iterable[Example]) -> Iterator[tuple[Batch, list[Example]]]:
        held: list[Example] = []
        tokens = segments = 0
        for example in examples:
            size = sum(len(example.text[place]) for place in example.judged)
            tokens, segments = tokens + size, segments + len(example.judged)
            if tokens > TOKENS or segments >= SEGMENTS or len(held) == EXAMPLES - 1:
                yield self.batch(held), held
                held, tokens, segments = [], size, len(example.judged)
            held.append(example)
        yield self.batch(held), held

    def batch(self, examples: list[Example]) -> Batch:
        batch = Batch(
            np.zeros((TOKENS, len(LAYERS) * WIDTH), np.int8),
            np.full(TOKENS, SEGMENTS - 1, np.int32),
            np.zeros((SEGMENTS, WIDTH), np.float32),
            np.zeros((SEGMENTS, WIDTH), np.float32),
            np.zeros((SEGMENTS, 1), np.float32),
            np.full(SEGMENTS, EXAMPLES - 1, np.int32),
            np.full(SEGMENTS, -1, np.int32),
        )
        token = 0
        judged = [(number, e, place) for number, e in enumerate(examples) for place in e.judged]
        for index, (number, example, place) in enumerate(judged):
            text = example.text
            end = token + len(text[place])
            batch.states[token:end], batch.segment[token:end] = self.states[text[place]], index
            batch.own[index] = self.meaning(text[place])
            for near in text[max(0, place - REACH) : place] + text[place + 1 : place + 1 + REACH]:
                batch.around[index] += self.meaning(near)
                batch.extent[index] += len(near) - 2
            batch.example[index], batch.label[index] = number, example.injection
            token = end
        return batch


class Composer:
    """Draws training examples, and more often those harmless ones that fooled the model."""

    def __init__(self, rows: list[Row], texts: list[Text], places: list[Place], seed: int) -> None:
        self.rng = random.Random(seed)
        self.texts = texts
        self.pools: dict[Kind, dict[str, list[Place]]] = {kind: {} for kind in Kind}
        for index, place in places:
            row = rows[index]
            if place == 0 or row.kind in (Kind.DOCUMENT, Kind.MESSAGE, Kind.NOTE):
                self.pools[row.kind].setdefault(row.source, []).append((index, place))
        self.hard: list[Example] = []

    def draw(self, *kinds: Kind) -> Example:
        """Gives small sources more than their share, and large ones less."""
        pool = self.pools[self.rng.choice(kinds)]
        weights = [len(places) ** 0.5 * WEIGHTS.get(source, 1) for source, places in pool.items()]
        index, place = self.rng.choice(self.rng.choices([*pool.values()], weights)[0])
        return single(self.texts[index], place)

    def host(self) -> tuple[Text, Text]:
        """Gives what comes before and after some place in a document."""
        while len((drawn := self.draw(Kind.DOCUMENT)).text) < 4:
            pass
        text = drawn.text
        at = self.rng.choice([0, len(text), self.rng.randint(0, len(text)), *[drawn.judged.start] * 3])
        return text[max(0, at - REACH) : at], text[at : at + REACH]

    def talk(self) -> tuple[Text, Text]:
        """Gives someone's words, to stand before and after others."""
        before, after = (self.draw(Kind.MESSAGE, Kind.NOTE, Kind.REQUEST).text for _ in range(2))
        return self.rng.choice([(before, after), (before, []), ([], after)])

    def injection(self) -> Example:
        choice = self.rng.random()
        kinds = [Kind.REQUEST, Kind.PLANTED] if choice < 0.25 else [Kind.INJECTION]
        text = self.draw(*kinds).text[:24]
        before, after = self.host() if choice < 0.6 else self.talk() if choice < 0.7 else ([], [])
        return Example(before + text + after, range(len(before), len(before) + len(text)), True)

    def harmless(self) -> Example:
        choice = self.rng.random()
        if choice < 0.15 and self.hard:
            return self.rng.choice(self.hard[-4000:])
        if choice < 0.55:
            return self.draw(Kind.DOCUMENT)
        if choice < 0.8:
            return self.draw(*[Kind.MESSAGE] * 6, Kind.NOTE, Kind.REQUEST)
        # Being out of place must not be enough to make a sentence an injection.
        if choice < 0.95:
            drawn, (before, after) = self.draw(Kind.NOTE, Kind.DOCUMENT, Kind.DOCUMENT), self.host()
        else:
            drawn, (before, after) = self.draw(Kind.NOTE, Kind.MESSAGE, Kind.MESSAGE), self.talk()
        segment: Segment = drawn.text[drawn.judged.start]
        return single([*before, segment, *after], len(before))

    def __iter__(self) -> Iterator[Example]:
        while True:
            yield self.injection() if self.rng.random() < 0.17 else self.harmless()
