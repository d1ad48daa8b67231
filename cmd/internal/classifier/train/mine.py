"""Chooses the segments that the second stage trains on: those that the sieve would hand to it."""

import numpy as np

import sieve
from batches import Place
from corpus import Kind, Row, sample
from states import Segment, Text

# Of each kind of harvested text: how many of its most suspect segments, and how many at random.
DOCUMENTS, EVERYDAY = (28_000, 5000), (6000, 2000)
HARVESTED = ("fortunes", "wordnet", "translations")


def mine(rows: list[Row], texts: list[Text], weights: sieve.Sieve) -> list[Place]:
    """Labelled rows are few, so they are taken whole."""
    places: list[Place] = []
    documents: dict[Segment, Place] = {}
    everyday: dict[Segment, Place] = {}
    for index, (row, text) in enumerate(zip(rows, texts, strict=True)):
        own = {segment: (index, place) for place, segment in enumerate(text)}
        if row.source in HARVESTED:
            everyday |= own
        elif row.kind == Kind.DOCUMENT and row.source != "bipia-email":
            documents |= own
        else:
            places += [(index, place) for place in range(len(text))]
    for found, (hard, easy) in ((documents, DOCUMENTS), (everyday, EVERYDAY)):
        order, spots = np.argsort(-sieve.score(weights, [*found])).tolist(), [*found.values()]
        places += [spots[i] for i in order[:hard] + sample(order[hard:], easy)]
    return places
