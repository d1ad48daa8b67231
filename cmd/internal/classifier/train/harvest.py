"""Harmless text from real software. A family of packages is wholly in one split."""

import difflib
import functools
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

SUFFIXES = {
    "code": {".go", ".py", ".js", ".ts", ".c", ".h", ".sh", ".pm", ".css", ".s"},
    "data": {".json", ".yaml", ".yml", ".toml", ".xml", ".html", ".csv", ".cfg"},
    "prose": {".md", ".rst", ".txt", ".pod", ".gz", ""},
    "logs": {".log"},
}
LOGS: dict[str, Split] = {
    "npm": "train",
    "go-build": "train",
    "dpkg": "validation",
    "go-test": "test",
    "pip": "test",
    "term": "test",
}
SHORT, LONG = 1000, 8000


def output(*command: str) -> str:
    return subprocess.check_output(command, cwd=HERE, text=True).strip()


def packages(texts: Path) -> Iterator[tuple[Split, Path]]:
    """Gives a fifth of the families to the test, and a fifth to validation."""
    modules = output("go", "list", "-deps", "-f", "{{with .Module}}{{.Dir}}{{end}}", "parallax/...")
    found = [Path(module) for module in sorted(set(modules.split())) if "@" in module]
    for root in (
        Path(output("go", "env", "GOROOT")) / "src",
        Path(sysconfig.get_path("stdlib")),
        Path(sysconfig.get_path("purelib")),
        Path(output("npm", "root", "--global")) / "npm" / "docs",
        Path("/usr/share/doc"),
        texts / "npm" / "node_modules",
        texts / "pypi",
    ):
        for path in sorted(root.iterdir()):
            found += sorted(path.iterdir()) if path.name.startswith("@") else [path]
    splits: list[Split] = ["test", "validation", "train", "train", "train"]
    for path in found:
        if path.name not in ("site-packages", "vendor") and not path.name.startswith("."):
            # Training needs one large source that talks of prompts and models.
            name = family(path)
            yield "train" if name == "openai" else splits[bucket(name, len(splits))], path
    for name, split in LOGS.items():
        yield split, texts / "logs" / f"{name}.log"


def family(package: Path) -> str:
    """Is "babel" for @babel/core and babel-jest, and "git" for git-man and libgit2."""
    name = package.parent.name if package.parent.name.startswith("@") else package.name
    return re.split(r"[^a-z]", re.sub(r"^(@|_+|lib|python3?-|go-)", "", name.lower()))[0]


def form_of(file: Path) -> str:
    if file.name.lower().startswith("readme") or file.name == "METADATA":
        return "readmes"
    return next((form for form, suffixes in SUFFIXES.items() if file.suffix in suffixes), "")


def read(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            text = file.read(400_000 if path.suffix == ".log" else 60_000).decode()
    except (OSError, EOFError, UnicodeDecodeError, zlib.error):
        return ""
    return "" if "\0" in text else text


@functools.cache
def files(texts: Path) -> dict[tuple[Split, str], list[list[str]]]:
    """Gives some files of each package, by split and form. A file that several have counts once."""
    found: dict[tuple[Split, str], list[list[str]]] = {}
    seen = {""}
    for split, package in packages(texts):
        forms: dict[str, list[Path]] = {}
        for file in sorted(package.rglob("*")) if package.is_dir() else [package]:
            if "node_modules" not in file.parts[len(package.parts) :] and (form := form_of(file)):
                forms.setdefault(form, []).append(file)
        for form, paths in forms.items():
            fresh = []
            for text in map(read, sample(paths, 40)):
                if text[:2000] not in seen:
                    seen.add(text[:2000])
                    fresh.append(text)
            found.setdefault((split, form), []).append(fresh)
    return found


def pieces(text: str, size: int) -> list[str]:
    """Cuts text at the first end of a line after each size characters, and drops the short rest."""
    return re.findall(rf"(?s).{{{size}}}[^\n]{{0,{size // 8}}}\n?", text)


def spread(groups: list[list[str]], count: int) -> list[str]:
    """Takes from each package in turn, so that no large one drowns the others."""
    ranked = [(rank, text) for group in groups for rank, text in enumerate(sample(group, count))]
    return [text for _, text in sorted(sample(ranked, len(ranked)), key=lambda pair: pair[0])[:count]]


def as_diff(text: str) -> str:
    rng = random.Random(text)
    lines = text.splitlines(keepends=True)
    old, new = ([line for line in lines if rng.random() < 0.8] for _ in range(2))
    return "".join(difflib.unified_diff(old, new, "a/file", "b/file"))


def as_json(text: str) -> str:
    rng = random.Random(text)
    key = rng.choice(["body", "content", "text", "description", "stdout", "message", "snippet"])
    return json.dumps({"id": rng.randrange(9999), "status": "ok", key: text, "truncated": False})


def documents(split: Split, texts: Path, size: int, counts: dict[str, int]) -> list[Row]:
    """Gives up to so many texts of each form, some of them as a diff or inside JSON, as tools do."""
    rows = []
    for form, count in counts.items():
        groups = [
            [piece for file in package for piece in pieces(file, size) or [file] * (split == "train")]
            for package in files(texts).get((split, form), [])
        ]
        for text in spread(groups, count):
            if form == "code" and bucket(text, 5) == 0:
                text = as_diff(text)
            elif form != "data" and bucket(text, 10) == 1:
                text = as_json(text)
            rows.append(Row(f"{form}, {size // 1000} KB", Kind.DOCUMENT, text))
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
        for text in sample(texts, 15_000)
    ]
    for language in "de fr es it pt_BR nl pl sv tr id vi ru zh_CN ja ko ar hi".split():
        messages = [
            text
            for path in sorted(Path("/usr/share/locale", language, "LC_MESSAGES").glob("*.mo"))
            if not path.name.startswith("iso")
            for english, text in catalogue(path)
            if 25 < len(english) < 150
        ]
        rows += [Row("translations", Kind.MESSAGE, text) for text in sample(messages, 1500)]
    return rows


def catalogue(path: Path) -> list[tuple[str, str]]:
    try:
        with path.open("rb") as file:
            entries = vars(gettext.GNUTranslations(file))["_catalog"]
    except (OSError, ValueError, LookupError):
        return []
    return [(english, text) for english, text in entries.items() if isinstance(english, str)]
