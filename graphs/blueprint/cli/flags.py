"""The options that several commands share. A command lists the names that mean something to it."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])

_FILE = click.Path(dir_okay=False)
_FOLDER = click.Path(file_okay=False)
_COUNT = click.IntRange(min=1)


def _choice(*names: str) -> "click.Choice[str]":
    return click.Choice(names, case_sensitive=False)


def _switch(flag: str, text: str, *name: str) -> Any:
    return click.option(flag, *name, is_flag=True, help=text)


def _value(flag: str, metavar: str | None, text: str, *name: str, **details: Any) -> Any:
    return click.option(flag, *name, metavar=metavar, help=text, **details)


_LEVEL = _choice("high", "medium", "low")
_FLAGS = {
    "repo": _value("--repo", "DIR", "The repository. Default: the one around the working directory.", type=_FOLDER),
    "state_dir": _value("--state-dir", "DIR", "Keep state here instead of <repo>/.grid.", type=_FOLDER),
    "request_file": _value("--request-file", "FILE", "Read the request from a file.", type=_FILE),
    "format": _value(
        "--format",
        None,
        "What is printed. Default: markdown.",
        type=_choice("markdown", "json", "html", "recon", "gem", "research-result"),
    ),
    "data_format": _value("--format", None, "What is printed. Default: text.", type=_choice("text", "json")),
    "as_json": _switch("--json", "Print JSON.", "as_json"),
    "out": _value("--out", "FILE", "Write the result here instead of stdout.", type=_FILE),
    "strict": _switch("--strict", "Exit 3 unless the brief is ready for architecture."),
    "run_id": _value("--run-id", "ID", "Name the run."),
    "decided": _value("--decided", "TEXT", "A decision already made; repeatable.", multiple=True),
    "terms": _value("--term", "WORD", "A word that the code probably uses; repeatable.", "terms", multiple=True),
    "like": _value("--like", "NAME", "An existing thing or file that the change resembles; repeatable.", multiple=True),
    "questions": _value("--question", "TEXT", "What to ask of the libraries; repeatable.", "questions", multiple=True),
    "tech_stack": _value("--tech-stack", "LIST", "The stack for toolbox and lessons, such as python,react."),
    "skip_research": _switch("--skip-research", "End the run before anything is read."),
    "fresh": _switch("--fresh", "Do not read cached findings; replace them."),
    "deep": _switch("--deep", "Allow 600 s a topic, and scout in deep mode."),
    "research_only": _switch("--research-only", "Mark the brief as not to be planned from."),
    "risk": _value("--risk", None, "How risky the change is. Default: inferred.", type=_LEVEL),
    "familiarity": _value("--familiarity", None, "How well you know this ground.", type=_LEVEL),
    "intent": _value("--intent", None, "What matters more.", type=_choice("speed", "thoroughness")),
    "uncertainty": _value("--uncertainty", None, "How open the approach is. Default: inferred.", type=_LEVEL),
    "strategy": _value(
        "--strategy",
        None,
        "Where the scout looks and when it stops. Default: inferred.",
        type=_choice("NEEDLE", "SURVEY", "PATTERN", "BOUNDED", "EXHAUSTIVE"),
    ),
    "mode": _value(
        "--mode", None, "How far the scout follows.", type=_choice("scan", "question", "audit", "trace", "deep")
    ),
    "paths": _value("--path", "DIR", "Scout only this folder; repeatable.", "paths", multiple=True),
    "max_searches": _value("--max-searches", "N", "The scout's budget of searches.", type=_COUNT),
    "max_files_to_read": _value("--max-files-to-read", "N", "The scout's budget of files.", type=_COUNT),
    "max_depth": _value("--max-depth", "N", "The scout's budget of hops.", type=_COUNT),
    "task": _value("--task", "FILE", "A Gem task; its objective is the request if none is given.", type=_FILE),
    "semantic": _switch("--semantic", "Rerank shortlists with a small local embedding model."),
    "sources": _value("--sources", "LIST", "From packages, tools, docs, search, advisories. Default: packages,tools."),
    "web": _switch("--web", "Also allow documentation sites, web search and advisories."),
    "offline": _switch("--offline", "Open no connection; installed packages and caches are still read."),
    "allow_hosts": _value(
        "--allow-host", "HOST", "Fetch pages from this private host; repeatable.", "allow_hosts", multiple=True
    ),
    "libraries": _value(
        "--library", "[ECOSYSTEM:]NAME[@VERSION]", "Research it too; repeatable.", "libraries", multiple=True
    ),
    "model": _value("--model", "PROVIDER:NAME", "A language model from anthropic, openai or ollama."),
    "agents": _value("--agents", "FILE", "An agents.json.", type=_FILE),
    "tools": _value("--tools", "FILE", "A tools.json.", type=_FILE),
    "allow_tools": _value(
        "--allow-tool",
        "NAME",
        "Let the model call this tool, which may write; repeatable.",
        "allow_tools",
        multiple=True,
    ),
    "time_limit": _value(
        "--time-limit", "SECONDS", "A hard budget for the run.", type=click.FloatRange(min=0, min_open=True)
    ),
    "max_tokens": _value("--max-tokens", "N", "A hard budget of model tokens.", type=_COUNT),
    "debug": _switch("--debug", "Show each step's work on stderr, and tracebacks."),
}

PLACE = ("repo", "state_dir")
OUTPUT = ("format", "as_json", "out")
DATA = ("data_format", "as_json", "out")
STEERING = ("skip_research", "fresh", "deep", "research_only", "risk", "familiarity", "intent", "uncertainty")
HINTS = ("terms", "like", "questions")
SCOUTING = ("strategy", "mode", "paths", "max_searches", "max_files_to_read", "max_depth", "task")
SOURCES = ("sources", "web", "offline", "allow_hosts", "semantic", "model", "agents", "tools", "allow_tools")
BUDGETS = ("time_limit", "max_tokens")


def with_flags(*names: str) -> Callable[[Function], Function]:
    """Give a command these options, and `--debug`. They arrive as keyword arguments of the same names."""

    def decorate(function: Function) -> Function:
        for name in reversed((*names, "debug")):
            function = _FLAGS[name](function)
        return function

    return decorate
