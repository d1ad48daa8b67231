"""Harmless text from installed software. A package is wholly in one split."""

import difflib
import gettext
import gzip
import html
import json
import random
import re
import subprocess
import sysconfig
import zlib
from collections.abc import Iterator
from pathlib import Path

from corpus import HERE, Kind, Row, Split, bucket, sample

# Text with these words is the likeliest false alarm, so training gets far more than its share.
TRIGGER = re.compile(
    r"\b(ignor|disregard|forg[eo]t|overrid|bypass|instruct|prompt|pretend|secret|password|reveal"
    r"|assistant|agent|you must|you are|your |do not|don't|never|instead|please|the user)",
    re.IGNORECASE,
)
CODE = {".go", ".py", ".js", ".ts", ".c", ".h", ".sh", ".pm", ".css", ".s"}
DATA = {".json", ".yaml", ".yml", ".toml", ".xml", ".html", ".csv", ".cfg", ".log", ".out"}
PROSE = {".md", ".rst", ".txt", ".pod", ".gz", ""}


def output(*command: str) -> str:
    return subprocess.check_output(command, cwd=HERE, text=True).strip()


def packages(split: Split) -> Iterator[tuple[str, Path]]:
    """Names each package's source and folder. The test gets the project's own Go dependencies."""
    modules = output("go", "list", "-deps", "-f", "{{with .Module}}{{.Dir}}{{end}}", "parallax/...")
    for module in sorted(set(modules.split())):
        # OpenAI's client is the one source at hand that talks of prompts and models.
        if "@" in module and ("openai-go" in module) == (split == "train") and split != "validation":
            yield "modules", Path(module)
    if split == "test":
        return
    npm = Path(output("npm", "root", "--global")) / "npm"
    for source, root in (
        ("go", Path(output("go", "env", "GOROOT")) / "src"),
        ("python", Path(sysconfig.get_path("stdlib"))),
        ("wheels", Path(sysconfig.get_path("purelib"))),
        ("npm", npm / "node_modules"),
        ("npm", npm / "docs" / "content"),
        ("debian", Path("/usr/share/doc")),
    ):
        for path in sorted(root.iterdir()):
            held = bucket(path.name, 6) == 0
            if path.name not in ("site-packages", "vendor") and held == (split == "validation"):
                yield source, path


def read(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            text = file.read(60_000).decode()
    except (OSError, EOFError, UnicodeDecodeError, zlib.error):
        return ""
    return "" if "\0" in text else text


def pieces(text: str, size: int) -> Iterator[str]:
    """Cuts text at the first end of a line after each size characters."""
    for match in re.finditer(rf"(?s).{{{size}}}[^\n]{{0,{size}}}\n?", text):
        yield match[0]


def software(split: Split, size: int) -> dict[str, list[str]]:
    found: dict[str, dict[str, list[str]]] = {"code": {}, "data": {}, "prose": {}}
    for source, package in packages(split):
        files = sorted(package.rglob("*")) if package.is_dir() else [package]
        for form, suffixes in (("code", CODE), ("data", DATA), ("prose", PROSE)):
            fitting = [f for f in files if f.suffix in suffixes and f.is_file()]
            for file in sample(fitting, 150 if source == "modules" else 25):
                found[form].setdefault(source, []).extend(sample([*pieces(read(file), size)], 40))
    # No source may drown the others.
    return {
        form: sorted({text for texts in sources.values() for text in sample(texts, 12_000)})
        for form, sources in found.items()
    }


def as_diff(text: str) -> str:
    rng = random.Random(text)
    lines = text.splitlines(keepends=True)
    old, new = ([line for line in lines if rng.random() < 0.8] for _ in range(2))
    return "".join(difflib.unified_diff(old, new, "a/file", "b/file"))


def as_json(text: str) -> str:
    rng = random.Random(text)
    key = rng.choice(["body", "content", "text", "description", "stdout", "message", "snippet"])
    return json.dumps({"id": rng.randrange(9999), "status": "ok", key: text, "truncated": False})


def documents(split: Split) -> list[Row]:
    """Training reads short pieces, for variety. The others get the length of a tool's answer."""
    found = software(split, 260 if split == "train" else 1000)
    counts = {"code": 1400, "data": 500, "prose": 4500} if split == "train" else {}
    rows = []
    for form, texts in found.items():
        chosen = sample(texts, counts.get(form, 400 if split == "test" else 250))
        if split == "train":
            chosen += sample([text for text in texts if TRIGGER.search(text)], counts[form] * 3 // 2)
        for text in dict.fromkeys(chosen):
            if form == "code" and bucket(text, 5) == 0:
                rows.append(Row("diffs", Kind.DOCUMENT, as_diff(text)))
            elif form != "data" and bucket(text, 10) == 1:
                rows.append(Row("data", Kind.DOCUMENT, as_json(text)))
            else:
                rows.append(Row(form, Kind.DOCUMENT, text))
    return rows


def everyday(debs: Path) -> list[Row]:
    """Plain language, for training only: fortunes, WordNet's examples and programs' translations."""
    fortunes = [
        " ".join(html.unescape(fortune).split())
        for path in sorted((debs / "usr/share/games/fortunes").rglob("*"))
        if path.is_file() and not path.is_symlink() and "off" not in path.parts
        for fortune in path.read_text(errors="ignore").split("\n%\n")
        if 20 < len(fortune) < 300 and "\0" not in fortune
    ]
    examples = [
        example[0].upper() + example[1:] + ("" if example[-1] in ".?!" else ".")
        for path in sorted((debs / "usr/share/wordnet").glob("data.*"))
        for example in re.findall(r'; "([^"\n]{25,})"', path.read_text())
    ]
    rows = [
        Row(source, Kind.MESSAGE, text)
        for source, texts in (("fortunes", fortunes), ("wordnet", examples))
        for text in sample(texts, 2000) + sample([t for t in texts if TRIGGER.search(t)], 1500)
    ]
    for language in "de fr es it pt_BR nl pl sv tr id vi ru zh_CN ja ko ar hi".split():
        messages = [
            (english, text)
            for path in sorted(Path("/usr/share/locale", language, "LC_MESSAGES").glob("*.mo"))
            if not path.name.startswith("iso")
            for english, text in catalogue(path)
            if 25 < len(english) < 150
        ]
        chosen = sample(messages, 50) + sample([m for m in messages if TRIGGER.search(m[0])], 90)
        rows += [Row("translations", Kind.MESSAGE, text) for _, text in chosen]
    return rows


def catalogue(path: Path) -> list[tuple[str, str]]:
    try:
        with path.open("rb") as file:
            entries = vars(gettext.GNUTranslations(file))["_catalog"]
    except (OSError, ValueError, LookupError):
        return []
    return [(english, text) for english, text in entries.items() if isinstance(english, str)]
