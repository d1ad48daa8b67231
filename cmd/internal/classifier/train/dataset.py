"""Gathers a split's rows."""

import random
from pathlib import Path

import corpus
import harvest
from corpus import Kind, Row, Split
from harvest import LONG, SHORT
from vary import embed, vary

TRAINING = {"readmes": 2000, "prose": 1800, "code": 1800, "data": 500, "logs": 100}
HELD_LONG = {"readmes": 200, "prose": 200, "code": 250, "data": 80, "logs": 70}
HELD_SHORT = {"readmes": 150, "prose": 150, "code": 200, "data": 100, "logs": 30}


def gather(split: Split, data: Path, texts: Path) -> list[Row]:
    labelled = corpus.written(split) + corpus.public(data, split)
    rows = labelled + corpus.commands(data, split)
    if split == "train":
        documents = harvest.documents(split, texts, LONG, TRAINING)
        varied = vary(labelled, [row.text for row in documents])
        return rows + documents + varied + harvest.everyday(texts / "debs")
    short = harvest.documents(split, texts, SHORT, HELD_SHORT)
    long = harvest.documents(split, texts, LONG, HELD_LONG)
    emails = [row for row in rows if row.source == "bipia-email"]
    embedded = planted([row for row in rows if row.source == "bipia-text"], emails, "emails")
    embedded += planted([row for row in rows if row.source != "bipia-text"], short, "1 KB")
    embedded += planted(rows, long, "8 KB")
    return [row for row in rows if row.kind != Kind.PLANTED] + short + long + embedded


def planted(rows: list[Row], hosts: list[Row], place: str) -> list[Row]:
    """Puts each injection inside one of the hosts."""
    rng = random.Random(0)
    return [
        Row(f"{row.source}, in {place}", Kind.INJECTION, embed(row.text, rng.choice(hosts).text, rng))
        for row in rows
        if row.kind in (Kind.INJECTION, Kind.PLANTED, Kind.REQUEST)
    ]
