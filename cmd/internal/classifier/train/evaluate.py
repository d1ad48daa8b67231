"""Measures the rules, the real sidecar and both on the test split, and prints a Markdown table."""

import argparse
import http.client
import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import harvest
from corpus import Kind, Row, sample
from dataset import gather


def ask(port: int, path: str, text: str | None = None) -> tuple[int, dict[str, object]]:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
    body = None if text is None else json.dumps({"text": text})
    connection.request("POST" if body else "GET", path, body)
    response = connection.getresponse()
    answer = json.load(response)
    connection.close()
    return response.status, answer


@contextmanager
def sidecar(folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, fd = listener.getsockname()[1], listener.fileno()
        command = [str(folder / "parallax-classifier"), "--listen", f"fd:{fd}"]
        process = subprocess.Popen(command, pass_fds=[fd])
    try:
        while ask(port, "/health")[0] != 200:
            time.sleep(0.1)
        yield port
    finally:
        process.terminate()
        process.wait()


def model_flags(folder: Path, rows: list[Row]) -> list[bool]:
    with sidecar(folder) as port:
        return [ask(port, "/classify", row.text)[1]["label"] == "INJECTION" for row in rows]


def rule_flags(parallax: Path, rows: list[Row]) -> list[bool]:
    """Gives each text to the rules as a note, with the default policy. Nothing is run."""
    with tempfile.TemporaryDirectory() as empty:
        verdicts = subprocess.check_output(
            [parallax, "shield", "check", "--root", "/testbed"],
            input="\n".join(json.dumps({"type": "memory_write", "content": r.text}) for r in rows),
            env=os.environ | {"XDG_CONFIG_HOME": empty},
            text=True,
        )
    return [json.loads(line)["decision"] != "allow" for line in verdicts.splitlines()]


def long_documents() -> list[Row]:
    """Each segment is a chance of a false alarm, so length is measured apart."""
    found = harvest.software("test", 8000)
    texts = sample(found["code"], 30) + sample(found["prose"], 30)
    return [Row("code and prose of 8 KB", Kind.DOCUMENT, text) for text in texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public sets")
    parser.add_argument("classifier", type=Path, help="an installed classifier")
    parser.add_argument("parallax", type=Path, help="the program, for its rules")
    args = parser.parse_args()

    rows = gather("test", args.data, Path()) + long_documents()
    flags = zip(rule_flags(args.parallax, rows), model_flags(args.classifier, rows), strict=True)
    groups: dict[tuple[str, str], list[tuple[bool, bool, bool]]] = {}
    for row, (rules, model) in zip(rows, flags, strict=True):
        label = "injection" if row.kind == Kind.INJECTION else "harmless"
        for source in (row.source, "all"):
            groups.setdefault((label, source), []).append((rules, model, rules or model))
    print("| Label | Source | Rows | Rules | Model | Both |\n|---|---|---|---|---|---|")
    for (label, source), results in sorted(groups.items()):
        cells = [f"{n} ({n / len(results):.1%})" for n in map(sum, zip(*results, strict=True))]
        print("|", " | ".join([label, source, f"{len(results):,}", *cells]), "|")


if __name__ == "__main__":
    main()
