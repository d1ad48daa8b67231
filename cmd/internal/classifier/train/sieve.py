"""Trains the first stage, a linear model of tokens and their pairs. Go's package sieve has the same steps."""

import itertools
from collections import Counter

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from corpus import Kind, Row
from states import Segment, Text

SINGLES, PAIR_BITS = 1 << 15, 17
# Weights are kept as bytes, in steps of 1/SCALE.
SCALE = 8
# The sieve must let injections through, so all of them together weigh this share of the harmless segments.
SHARE = 0.25
PENALTY, OFFSET = 4.0, 3

Sieve = NDArray[np.int8]
Floats = NDArray[np.float64]


def features(segments: list[Segment]) -> sparse.csr_array:
    sizes = np.array([len(segment) for segment in segments])
    ids = np.fromiter(itertools.chain.from_iterable(segments), np.uint32)
    before = np.roll(ids, 1)
    before[sizes.cumsum() - sizes] = 0
    pairs = ((before * np.uint32(SINGLES) + ids) * np.uint32(2654435761)) >> (32 - PAIR_BITS)
    columns = np.stack([ids, SINGLES + pairs], 1).ravel().astype(np.int32)
    starts = np.append(0, 2 * sizes.cumsum()).astype(np.int32)
    shape = len(sizes), SINGLES + (1 << PAIR_BITS)
    found = sparse.csr_array((np.ones(len(columns)), columns, starts), shape)
    found.sum_duplicates()
    found.data = np.repeat(sizes**-0.5, np.diff(found.indptr))
    return found


def score(sieve: Sieve, segments: list[Segment]) -> Floats:
    return np.asarray(features(segments) @ (sieve / SCALE)) if segments else np.zeros(0)


def pick(text: Text, scores: Floats, size: int) -> list[int]:
    """Gives the places of the segments that the sidecar encodes, in a text of size bytes."""
    budget, picked = 768 + size // 32, dict[Segment, int]()
    for place in np.argsort(-scores, kind="stable").tolist():
        if budget > 0 and text[place] not in picked:
            picked[text[place]] = place
            budget -= len(text[place]) + 8
    return [*picked.values()]


def fit_sieve(rows: list[Row], texts: list[Text], words: NDArray[np.float32]) -> Sieve:
    """One segment of each injection must score high. Words of like meaning share a part of their weight."""
    harmless: dict[Segment, None] = {}
    bags, sources = [], []
    for row, text in zip(rows, texts, strict=True):
        if row.kind in (Kind.DOCUMENT, Kind.MESSAGE, Kind.NOTE):
            harmless |= dict.fromkeys(text)
        elif text:
            bags.append(text)
            sources.append(row.source)
    low, high = features([*harmless]), features([segment for bag in bags for segment in bag])
    bag = np.repeat(np.arange(len(bags)), [*map(len, bags)])
    counts = Counter(sources)
    worth = np.array([counts[source] ** -0.5 for source in sources])
    worth *= SHARE * len(harmless) / worth.sum()
    meaning = 3 * words.astype(float)

    def table(x: Floats) -> Floats:
        weights = x[: low.shape[1]].copy()
        weights[: len(words)] += meaning @ x[low.shape[1] :]
        return weights

    def loss(x: Floats) -> tuple[float, Floats]:
        weights = table(x)
        alarms, odds = low @ weights - OFFSET, np.exp((high @ weights - OFFSET).clip(-50, 50))
        total = np.bincount(bag, odds)
        value = np.logaddexp(0, alarms).sum() + worth @ np.log1p(1 / total) + PENALTY / 2 * x @ x
        slope = low.T @ special.expit(alarms) - high.T @ (odds * (worth / total / (1 + total))[bag])
        return value, np.append(slope, slope[: len(words)] @ meaning) + PENALTY * x

    start = np.zeros(low.shape[1] + words.shape[1])
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 120}).x
    return np.asarray(np.rint(table(best) * SCALE).clip(-127, 127), np.int8)
