"""Resolving a run's settings. Highest first: flags, phrases, environment, the config file, defaults."""

import os
from pathlib import Path
from typing import Any, get_args

from configs.config_file import allowed_values, checked, fields_of, read_config
from configs.errors import InputError
from configs.options import Options, SourceName
from configs.reading import FileProblem
from configs.settings import ALWAYS_SKIPPED, ResearchSettings, Settings

DEEP_TIMEOUT_SECONDS = 600

_RESEARCH_VARIABLES = {
    "GRID_RESEARCH_ENABLED": "research.enabled",
    "GRID_RESEARCHER_TIMEOUT": "research.researcher.timeout_seconds",
    "GRID_MAX_RESEARCHERS": "research.researcher.max_researchers_parallel",
}
_SWITCH_VARIABLES = {"GRID_RESEARCH_FORCE_FRESH": "fresh", "BLUEPRINT_SEMANTIC": "semantic"}
_SOURCE_ALIASES = {"webfetch": "docs", "websearch": "search"}


def resolve_settings(flags: Options, phrases: dict[str, str], root: Path | None, warnings: list[str]) -> Settings:
    """`phrases` is what `take_phrases` found; `root` is the repository, if one is read."""
    layers = _Layers(warnings)
    try:
        file, fields = read_config(root, warnings)
        for name, value in fields.items():
            layers.set(name, value, file)
    except FileProblem as problem:
        warnings.append(f"{problem}; going on with the defaults, offline, since it may have forbidden something")
        layers.set("offline", True, problem.name)
    layers.add_environment()
    layers.add_phrases(phrases, flags)
    for name, value in flags.model_dump(exclude_defaults=True).items():
        layers.set(name, value, "flag")
    layers.add_consequences()
    return layers.settings()


def parse_sources(text: str, origin: str) -> list[SourceName]:
    known: tuple[SourceName, ...] = get_args(SourceName)
    names = [_SOURCE_ALIASES.get(name, name) for name in text.lower().replace(",", " ").split() if name != "none"]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{origin}: there is no source {unknown[0]!r}; choose from {', '.join(known)}, or none")
    return [name for name in known if name in names]


class _Layers:
    """Settings by dotted name, each with its origin; a later `set` wins."""

    def __init__(self, warnings: list[str]) -> None:
        self.values: dict[str, Any] = {}
        self.origins: dict[str, str] = {}
        self.warnings = warnings

    def set(self, name: str, value: Any, origin: str) -> None:
        self.values[name], self.origins[name] = value, origin

    def add_environment(self) -> None:
        for variable, name in (_RESEARCH_VARIABLES | _SWITCH_VARIABLES).items():
            if value := os.environ.get(variable):
                field = (fields_of() | Options.model_fields)[name]
                try:
                    self.set(name, checked(field, value), variable)
                except ValueError:
                    self.warnings.append(
                        f"{variable} is {value!r:.60}, but must be {allowed_values(field)}; it is ignored"
                    )
        if model := os.environ.get("BLUEPRINT_MODEL"):
            self.set("model", model, "BLUEPRINT_MODEL")
        if tools := os.environ.get("BLUEPRINT_ALLOW_TOOLS"):
            self.set("allow_tools", tools.replace(",", " ").split(), "BLUEPRINT_ALLOW_TOOLS")
        if sources := os.environ.get("BLUEPRINT_SOURCES"):
            self.set("sources", parse_sources(sources, "BLUEPRINT_SOURCES"), "BLUEPRINT_SOURCES")

    def add_phrases(self, phrases: dict[str, str], flags: Options) -> None:
        flags_want_research = flags.fresh or flags.deep or flags.research_only
        may_skip = self.values.get("research.skip_conditions.explicit_user_skip", True) and not flags_want_research
        for name, phrase in phrases.items():
            if name != "skip_research" or may_skip:
                self.set(name, True, f'"{phrase}"')

    def add_consequences(self) -> None:
        if self.values.get("deep"):
            self.set("research.researcher.timeout_seconds", DEEP_TIMEOUT_SECONDS, self.origins["deep"])
            if not self.values.get("mode"):
                self.set("mode", "deep", self.origins["deep"])
        name = "research.scout.skip_dirs"
        if missing := [folder for folder in ALWAYS_SKIPPED if folder not in self.values.get(name, ALWAYS_SKIPPED)]:
            self.warnings.append(f"{self.origins[name]}: {name} lacks {' and '.join(missing)}, which are added back")
            self.values[name] = [*self.values[name], *missing]

    def settings(self) -> Settings:
        nested: dict[str, Any] = {"research": {}}
        for name, value in self.values.items():
            *sections, key = name.split(".")
            target = nested
            for section in sections:
                target = target.setdefault(section, {})
            target[key] = value
        research = ResearchSettings.model_validate(nested.pop("research"))
        return Settings(research=research, options=Options.model_validate(nested), origins=self.origins)
