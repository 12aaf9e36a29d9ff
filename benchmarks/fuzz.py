"""Fuzz the parsers with mutations of real files: python -m benchmarks.fuzz CHECKOUT... [--seconds 300] [--seed 1]

A finding is an exception other than the parser's own refusal, or more than a few CPU seconds on one input. Each is
saved under --out, to be turned into a test.
"""

import argparse
import contextlib
import json
import random
import re
import shutil
import signal
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from benchmarks.isolation import isolate
from configs.agents import load_agents
from configs.errors import InputError
from configs.gem_task import load_task
from configs.options import Options
from configs.tools import load_tools
from nodes.briefs.formats import FORMATS, render
from nodes.briefs.scout_brief import scout_alone
from nodes.code.outline import Outline
from nodes.common.evidence import EvidenceLog
from nodes.common.masking import mask
from nodes.common.request_parser import parse_request
from nodes.passages.splitting import split_passages
from nodes.repository.kinds import extension_of, kind_of
from nodes.repository.repository import Repository
from nodes.research.documents import read_html
from nodes.team.lessons import read_team

CPU_SECONDS = 5
SEED_SIZE = 30_000
REQUESTS = ["Rate-limit the login endpoint", "Add a column to the users table", "Where is the config loaded?"]
WRONG_VALUES = [
    "null",
    "[]",
    "{}",
    "0",
    "true",
    '""',
    "[null]",
    '{"a": null}',
    "-1e999",
    '"../.."',
    '"\\u0000"',
    "[[1]]",
]
PIECES = [*"{}[]()<>\"'`#:;,=*&|\\/@$%\n\t -", "\0", "\r", "\ufeff", "İ", "²", "${", "<<<<<<< ", "---\n", "```", "/*"]
VALUE = re.compile(r"(?<=[:=] )(?:\"[^\"\n]*\"|\[[^\[\]]*\]|\{[^{}]*\}|[\w.^~-]+)|(?<=:)(?:\n +[^\n]+){1,6}")

AGENT = {"name": "A", "role": "r", "description": "d", "system_prompt": "p", "available_tools": ["t"]}
TOOL = {"name": "t", "description": "d", "endpoint": "https://example.com/{q}", "method": "GET", "path_params": ["q"]}
TOOL |= {"parameters": {"q": {"type": "string", "required": True}}, "headers": {"K": "${K}"}, "response_path": "a[0]"}
SERVER = {"name": "m", "description": "d", "transport": "stdio", "command": "c", "args": ["a"], "env": {"A": "b"}}
USER_FILE = {
    "agents": {"lead": AGENT, "workers": [AGENT], "debate_agents": [AGENT]},
    "config": {"worker_count": 2},
    "tools": {"http": [TOOL], "mcp": [SERVER]},
    "task_definition": {"objective": "Where?", "exploration_mode": "trace", "max_depth": 2},
    "context_snapshot": {"research_digest": {"relevant_files": [{"path": "a"}]}, "reuse_notes": [{"path": "a"}]},
}
TEAM_FILES = {
    ".grid/config.json": '{"research": {"scout": {"skip_dirs": ["a"], "depth_limit": 2}, "enabled": true}}',
    ".agents.yml": "tech_stack: [python]\nlessons_path: notes\ntoolbox:\n  build_task:\n    coding_styles: [plain]\n"
    "    research_hooks:\n      - {id: a, agent: b, triggers: {any_substring: [login], regex: [users]}}\n",
    "notes/a.md": "---\nkeywords: [login]\nseverity: high\ndate: 2026-03-02\nworkflow_phase: planning\n---\n# Login\n",
    ".agents/skills/plain/SKILL.md": "---\nname: plain\ndescription: House style\n---\nBe plain.\n",
}

Files = dict[str, str]


def mutated(text: str, seeded: random.Random) -> str:
    for _ in range(seeded.choice([1, 1, 2, 6])):
        start = seeded.randrange(len(text) + 1)
        end = start + seeded.choice([0, 1, 3, 20, 400])
        match seeded.randrange(8):
            case 0:
                text = text[:start] + text[end:]
            case 1:
                text = text[:start]
            case 2:
                text = text[:start] + seeded.choice(PIECES) + text[end:]
            case 3:
                piece = text[start:end][:20] or seeded.choice(PIECES)
                text = text[:start] + piece * (40_000 // len(piece)) + text[start:]
            case _ if value := VALUE.search(text, start) or VALUE.search(text):
                text = f"{text[: value.start()]} {seeded.choice(WRONG_VALUES)}{text[value.end() :]}"
    return text


def source_text(files: Files, _: Path) -> None:
    for path, text in files.items():
        outline = Outline(path, text)
        _ = outline.definitions, outline.imports, outline.keys, split_passages(path, mask(text))
        if path.endswith(".html"):
            read_html(text, "https://example.com/")


def whole_repository(files: Files, folder: Path) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, errors="replace")
    with contextlib.suppress(InputError):
        brief = scout_alone(files["request.txt"], Options(repo=str(folder)))
        read_team(parse_request(brief.request), Repository(folder), brief.scout, [], EvidenceLog())
        for format in FORMATS:
            render(brief, format)


def user_file(files: Files, folder: Path) -> None:
    (path := folder / "file.json").write_text(files["file.json"], errors="replace")
    for load in (load_agents, load_tools, lambda name: load_task(Path(name))):
        with contextlib.suppress(InputError):
            load(str(path))


def seeds_of(checkout: Path, seeded: random.Random) -> Files:
    """A few files of each kind, and of the project's own files the ones nearest the root."""
    repository, taken, seeds = Repository(checkout), Counter[str](), {}
    for path in sorted(repository.paths, key=lambda path: (path.count("/") > 2, seeded.random())):
        is_code = kind_of(path) in ("source", "test", "doc") and "/" in path
        kind = extension_of(path) if is_code else re.sub(r".*/", "", path) if path.count("/") < 3 else "deep"
        if taken[kind] < 2 and len(seeds) < 60 and (text := repository.read(path)):
            taken[kind] += 1
            seeds[path] = text[:SEED_SIZE]
    return seeds


def next_input(corpora: list[Files], seeded: random.Random) -> tuple[Callable[[Files, Path], None], Files]:
    seeds, roll = seeded.choice(corpora), seeded.random()
    if roll < 0.2:
        return user_file, {"file.json": mutated(json.dumps(USER_FILE, indent=1), seeded)}
    if roll < 0.85:
        path = seeded.choice(list(seeds))
        return source_text, {path: mutated(seeds[path], seeded)}
    files = seeds | TEAM_FILES | {"request.txt": seeded.choice(REQUESTS)}
    return whole_repository, {
        path: mutated(text, seeded) if seeded.random() < 0.4 else text for path, text in files.items()
    }


class TooSlow(BaseException):
    pass


def too_slow(*_: object) -> None:
    raise TooSlow


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=300, help="of CPU time")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "blueprint-fuzz"))
    arguments = parser.parse_args()
    seeded, tried, found = random.Random(arguments.seed), Counter[str](), set()
    corpora = [seeds for checkout in arguments.checkouts if (seeds := seeds_of(checkout, seeded))]
    arguments.out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGVTALRM, too_slow)
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch))
        while time.process_time() < arguments.seconds:
            target, files = next_input(corpora, seeded)
            tried[target.__name__] += 1
            (folder := Path(scratch, "input")).mkdir()
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
                target(files, folder)
            except (Exception, TooSlow) as error:
                frames = [
                    frame
                    for frame in traceback.extract_tb(error.__traceback__)
                    if re.search(r"/(nodes|configs|state)/", frame.filename)
                ]
                place = f"{Path(frames[-1].filename).parent.name}-{Path(frames[-1].filename).stem}-{frames[-1].lineno}"
                if place not in found:
                    found.add(place)
                    (arguments.out / f"{place}.json").write_text(
                        json.dumps({"target": target.__name__, "files": files})
                    )
                    print(f"{place}: {error!r:.150}: {frames[-1].line}", flush=True)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
                shutil.rmtree(folder)
    print(f"{dict(tried)} inputs, {len(found)} findings")


if __name__ == "__main__":
    main()
