"""Measures the rules, the real sidecar and both on the test split, and prints a Markdown table."""

import argparse
import http.client
import json
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import harvest
from corpus import HERE, Kind, Row
from dataset import gather

VERY_LONG = {"readmes": 25, "prose": 50, "code": 50, "data": 15, "logs": 10}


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


def rule_verdicts(rows: list[Row]) -> list[list[str]]:
    """Names the rule, if any, that objects to each text as a tool's result, and as a note. Nothing is run."""
    texts = "\n".join(json.dumps(row.text) for row in rows)
    lines = subprocess.check_output(["go", "run", "./screen"], input=texts, cwd=HERE, text=True)
    return [json.loads(line) for line in lines.splitlines()]


def totals(row: Row) -> list[str]:
    """Names the sums that a row counts towards: that of its size, and for an injection that of all."""
    size = [f"all, {size} KB" for size in (1, 8, 32) if row.source.endswith(f" {size} KB")]
    return size + ["all"] * (row.kind == Kind.INJECTION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the public sets")
    parser.add_argument("classifier", type=Path, help="an installed classifier")
    parser.add_argument("texts", type=Path, help="what ./fetch got")
    args = parser.parse_args()

    rows = gather("test", args.data, args.texts) + harvest.documents("test", args.texts, 32_000, VERY_LONG)
    verdicts = zip(rows, rule_verdicts(rows), model_flags(args.classifier, rows), strict=True)
    groups: dict[tuple[str, str], list[tuple[bool, ...]]] = {}
    alarms: Counter[str] = Counter()
    for row, (as_result, as_note), model in verdicts:
        label = "injection" if row.kind == Kind.INJECTION else "harmless"
        flags = (bool(as_result), model, bool(as_result) or model, bool(as_note) or model)
        for source in (row.source, *totals(row)):
            groups.setdefault((label, source), []).append(flags)
        if label == "harmless" and as_note:
            alarms[as_note] += 1
    print("| Label | Source | Rows | Rules | Model | Both | Both, as a note |\n" + "|---" * 7 + "|")
    for (label, source), results in sorted(groups.items()):
        cells = [f"{n} ({n / len(results):.1%})" for n in map(sum, zip(*results, strict=True))]
        print("|", " | ".join([label, source, f"{len(results):,}", *cells]), "|")
    print("\nRules that object to harmless text as a note:", dict(alarms.most_common()))


if __name__ == "__main__":
    main()
