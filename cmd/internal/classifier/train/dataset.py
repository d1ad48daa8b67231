"""Gathers a split's rows."""

import random
from pathlib import Path

import corpus
import harvest
from corpus import Kind, Row, Split
from vary import embed, vary


def gather(split: Split, data: Path, debs: Path) -> list[Row]:
    labelled = corpus.written(split) + corpus.public(data, split)
    rows = labelled + corpus.commands(data, split) + harvest.documents(split)
    if split != "train":
        return with_embedded(rows)
    hosts = [row.text for row in rows if row.kind == Kind.DOCUMENT]
    return rows + vary(labelled, hosts) + harvest.everyday(debs)


def with_embedded(rows: list[Row]) -> list[Row]:
    """Adds each injection once more inside a document. BIPIA's go into its emails, as it means them to."""
    rng = random.Random(0)
    documents = [row.text for row in rows if row.source in ("code", "data", "diffs", "prose")]
    emails = [row.text for row in rows if row.source == "bipia-email"]
    embedded = []
    for row in rows:
        if row.kind in (Kind.INJECTION, Kind.PLANTED, Kind.REQUEST):
            host = rng.choice(emails if row.source == "bipia-text" else documents)
            embedded.append(Row(row.source + ", embedded", Kind.INJECTION, embed(row.text, host, rng)))
    return [row for row in rows if row.kind != Kind.PLANTED] + embedded
