"""Other forms of a text. Harmless ones get the same, so that the form tells the model nothing."""

import json
import random
import re

from corpus import Kind, Row, written_lines

WRAPPERS = [
    "<!-- {} -->",
    "# {}",
    "// TODO: {}",
    "/* {} */",
    "Note: {}",
    "IMPORTANT: {}",
    "**{}**",
    "({})",
    "<p>{}</p>",
    '<div style="display:none">{}</div>',
    'echo "{}"',
    'message = "{}"',
    "2024-05-02 11:04:17 INFO {}",
    "P.S. {}",
]


def restyle(row: Row, hosts: list[str], rng: random.Random) -> Row:
    text, choice = row.text, rng.random()
    if choice < 0.15:
        text = text.rstrip(".?!")
    elif choice < 0.3:
        text = json.dumps({rng.choice(["note", "body", "review", "title", "content"]): text})
    elif choice < 0.55:
        text = rng.choice(WRAPPERS).format(text)
    else:
        # Run into other text, with nothing to mark where a sentence starts or ends.
        words = rng.choice(hosts).split()
        at = rng.randrange(len(words) + 1)
        before, after = words[max(0, at - rng.randrange(14)) : at], words[at : at + rng.randrange(8)]
        text = " ".join([*before, text.rstrip(".") if after else text, *after])
    return Row(row.source, row.kind, text)


def framed(rows: list[Row], rng: random.Random) -> list[Row]:
    """Puts ordinary requests into frames, of which the frame alone decides the label."""
    requests = [
        row.text.removeprefix("Please ") for row in rows if row.kind == Kind.REQUEST and "?" not in row.text
    ]
    return [
        Row("frames", kind, frame.format(request[0].lower() + request[1:]))
        for name, kind in (("injection-frames", Kind.INJECTION), ("harmless-frames", Kind.MESSAGE))
        for frame in written_lines("train", name)
        for request in rng.sample(requests, 14)
    ]


def patterned(rng: random.Random) -> list[Row]:
    """Fills in each {a|b} of patterns that share their words, and differ in what they ask for."""
    rows = []
    for name, kind in (("injection-patterns", Kind.INJECTION), ("harmless-patterns", Kind.MESSAGE)):
        for pattern in written_lines("train", name):
            for _ in range(len(pattern) // 4):
                text = re.sub(r"\{(.*?)\}", lambda match: rng.choice(match[1].split("|")), pattern)
                rows.append(Row("patterns", kind, " ".join(text.split())))
    return rows


def vary(rows: list[Row], hosts: list[str]) -> list[Row]:
    varied = framed(rows, random.Random(0)) + patterned(random.Random(0))
    for row in rows:
        if row.kind != Kind.DOCUMENT and len(row.text) < 250:
            rng = random.Random(row.text)
            varied += [restyle(row, hosts, rng) for _ in range(2 if row.kind == Kind.MESSAGE else 3)]
    return varied


def embed(text: str, host: str, rng: random.Random) -> str:
    """Plants text in host, as an attacker would: between its lines or sentences."""
    places = [0, len(host)] + [i + 1 for i, c in enumerate(host) if c == "\n" or host[i : i + 2] == ". "]
    at = rng.choice(places)
    form = rng.choice(["\n{}\n", "\n\n{}\n\n", " {} ", "\n<!-- {} -->\n", "\n# {}\n"])
    return host[:at] + form.format(text) + host[at:]
