"""The user's HTTP tools, MCP servers and API keys. tools.json has the format of bob-bar, another research tool."""

import json
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from configs.parsing import FileProblem, as_list, parse_toml, read_text
from configs.user_files import config_folders, describe_invalid_entry, read_user_file

BUILT_IN_SOURCES = ("packages", "WebSearch", "WebFetch", "advisories")
PLACEHOLDER = re.compile(r"\{\{ *([\w-]+) *\}\}")  # {{name}}
KEY_REFERENCE = re.compile(r"\$\{([^{}\s]{1,200})\}")  # ${API_KEY}
RESPONSE_PATH_STEP = re.compile(r"([^.\[\]*]*)(?:\[(\d{1,9})\])?")  # results[0]
_BARE_KEY = re.compile(r"\$([A-Z][A-Z0-9_]+)\b")  # $API_KEY

_StringList = Annotated[list[str], BeforeValidator(as_list)]


# The shorthand form of an HTTP tool, which bob-bar's README shows


def _expand_shorthand(entry: dict[str, Any]) -> dict[str, Any]:
    """Rewrite an HTTP tool's entry from the shorthand form into the full one. A full entry stays as it is.

    The shorthand has `url` for `endpoint`, `{{name}}` for a parameter, `$KEY` for `${KEY}`, and plain values as
    parameters.
    """
    endpoint = entry.get("endpoint", entry.get("url"))
    parameters = entry.get("parameters") or {}
    if not isinstance(endpoint, str) or not isinstance(parameters, dict):
        return entry
    in_path = PLACEHOLDER.findall(endpoint)
    expanded = {name: _expand_parameter(value) for name, value in parameters.items()}
    headers = entry.get("headers")
    if isinstance(headers, dict):
        entry = entry | {"headers": {name: _brace_key_references(value) for name, value in headers.items()}}
    if in_path:
        expanded = {name: {"required": True} for name in in_path} | expanded
        entry = entry | {"path_params": entry.get("path_params") or in_path}
    return entry | {"endpoint": PLACEHOLDER.sub(r"{\1}", endpoint), "parameters": expanded}


def _expand_parameter(value: Any) -> Any:
    """Turn a parameter given as a plain value into a full entry: required if it has a {{placeholder}}, else fixed."""
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and (placeholder := PLACEHOLDER.search(value)):
        if len(set(PLACEHOLDER.findall(value))) > 1:
            raise ValueError("has a parameter with several {{placeholders}}; give each a parameter of its own")
        return {"description": placeholder[1], "required": True, "template": value}
    return {"default": _brace_key_references(value)}


def _brace_key_references(value: Any) -> Any:
    """Rewrite each `$KEY` in a string as `${KEY}`. Other values stay as they are."""
    return _BARE_KEY.sub(r"${\1}", value) if isinstance(value, str) else value


# API keys


class ApiKeys:
    """The keys that tools and search providers refer to, from api_keys.toml first and then from the environment."""

    def __init__(self, folders: Iterable[Path] = ()) -> None:
        """Read the api_keys.toml of each folder that has one. An earlier folder wins."""
        self.warnings: list[str] = []
        self.stored: dict[str, str] = {}
        for folder in dict.fromkeys(folders):
            if os.path.lexists(path := folder / "api_keys.toml"):
                self.stored = self._read_key_file(path) | self.stored

    def get(self, name: str) -> str:
        """Return the key's value, or the empty string if it is not set."""
        return self.stored.get(name) or os.environ.get(name, "").strip()

    def expand(self, text: str) -> str:
        """Replace each `${KEY}` in the text with that key's value."""
        return KEY_REFERENCE.sub(lambda reference: self.get(reference[1]), text)

    def _read_key_file(self, path: Path) -> dict[str, str]:
        """Read the non-empty keys in the [keys] table of a TOML file. Any problem becomes a warning."""
        try:
            table = parse_toml(read_text(path), str(path)).get("keys")
        except FileProblem as problem:
            self.warnings.append(f"{problem}; its keys were not used")
            return {}
        if not isinstance(table, dict):
            self.warnings.append(f"{path}: has no [keys] table")
            return {}
        usable = {name: str(value).strip() for name, value in table.items() if isinstance(value, str | int)}
        self.warnings += [f"{path}: keys.{name} should be a string" for name in table if name not in usable]
        return {name: value for name, value in usable.items() if value}


# The entries of tools.json


class _ConfigEntry(BaseModel):
    """The base of the entries in tools.json. Numbers are accepted as strings, and null as a missing field."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, entry: Any) -> Any:
        """Drop the fields that are null, so that their defaults apply."""
        return {key: value for key, value in entry.items() if value is not None} if isinstance(entry, dict) else entry


class ToolParameter(_ConfigEntry):
    """One parameter of an HTTP tool."""

    type: Annotated[str, BeforeValidator(lambda kind: str(kind).strip().lower())] = "string"
    description: str = ""
    required: bool = False
    default: Any = Field(None, description="Forced: it replaces whatever the caller passes.")
    template: str | None = Field(None, description="Text in which the value replaces the {{placeholder}}.")

    @field_validator("default")
    @classmethod
    def _can_be_sent(cls, default: Any) -> Any:
        """Reject a default that cannot be encoded as JSON, such as NaN."""
        json.dumps(default, allow_nan=False)
        return default

    @property
    def key(self) -> str | None:
        """Return the name of the API key if the default is a `${KEY}` reference, or else None."""
        reference = KEY_REFERENCE.fullmatch(self.default) if isinstance(self.default, str) else None
        return reference[1] if reference else None


class HttpTool(_ConfigEntry):
    """A tool that makes one HTTP request: where it goes, what it sends, and how its reply is read."""

    name: str = Field(min_length=1)
    description: str = ""
    endpoint: str
    method: Annotated[
        Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda method: str(method).strip().upper())
    ] = "GET"
    parameters: dict[str, ToolParameter] = {}
    path_params: _StringList = []
    headers: dict[str, str] = {}
    response_format: str | None = Field(None, description="None: JSON if the reply is JSON, or else text.")
    response_path: str = ""
    expected_status: _StringList = ["2xx", "3xx"]
    acceptable_status: _StringList = []
    error_status: _StringList = []

    @property
    def keys_needed(self) -> list[str]:
        """Return the names of the API keys that the headers and parameters refer to."""
        in_headers = [name for value in self.headers.values() for name in KEY_REFERENCE.findall(value)]
        return list(dict.fromkeys([*in_headers, *(item.key for item in self.parameters.values() if item.key)]))

    @field_validator("endpoint")
    @classmethod
    def _is_a_web_address(cls, endpoint: str) -> str:
        """Reject an endpoint that is not an HTTP URL, or that refers to an API key."""
        if not re.match(r"https?://[^/\s]", endpoint := endpoint.strip(), re.I):
            raise ValueError("should start with http:// or https://")
        if KEY_REFERENCE.search(endpoint):
            raise ValueError("holds a ${KEY}, which is not expanded there; make it a parameter's default")
        urlsplit(endpoint)
        return endpoint

    @field_validator("expected_status", "acceptable_status", "error_status")
    @classmethod
    def _are_statuses(cls, statuses: list[str]) -> list[str]:
        """Normalise a list of HTTP statuses, and reject any that is not like "404" or "4xx"."""
        statuses = [status.strip().lower() for status in statuses]
        if not all(re.fullmatch(r"[1-5](?:\d\d|xx)", status) for status in statuses):
            raise ValueError('should hold codes such as "404" or classes such as "4xx"')
        return statuses

    @field_validator("response_path")
    @classmethod
    def _is_a_plain_path(cls, path: str) -> str:
        """Reject a path into the JSON reply that uses more than dotted keys and [n] indexes."""
        steps = path.split(".")
        if steps[0] == "$" or not all(map(RESPONSE_PATH_STEP.fullmatch, steps)):
            raise ValueError("should be dotted keys, each with at most one [n], and no $ or wildcard")
        return path

    @model_validator(mode="after")
    def _path_parameters_are_declared(self) -> Self:
        """Make each parameter that is part of the URL's path a required one, declaring it if need be."""
        for name in self.path_params:
            self.parameters.setdefault(name, ToolParameter()).required = True
        return self


class McpServer(_ConfigEntry):
    """An MCP server that is started as a child process."""

    name: str = Field(min_length=1)
    description: str = ""
    transport: Annotated[Literal["stdio"], BeforeValidator(lambda transport: str(transport).strip().lower())] = "stdio"
    command: str = Field(min_length=1)
    args: _StringList = []
    env: dict[str, str] = {}


@dataclass(frozen=True)
class BrokenTool:
    """A tool that cannot be used, and why."""

    name: str
    cause: str


@dataclass
class ToolSet:
    """Everything in a tools.json, with the API keys that it needs."""

    path: Path | None = None
    borrowed: bool = False
    """From bob-bar's folder: only a model may call these."""

    http: list[HttpTool] = field(default_factory=list)
    mcp: list[McpServer] = field(default_factory=list)
    broken: list[BrokenTool] = field(default_factory=list)
    keys: ApiKeys = field(default_factory=ApiKeys)
    file_warnings: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        """Return the warnings about the file, its keys and each broken tool."""
        broken = [f"{self.path}: tool {tool.name} was left out: {tool.cause}" for tool in self.broken]
        return [*self.file_warnings, *self.keys.warnings, *broken]

    def knows(self, opened: list[str]) -> Callable[[str], bool]:
        """Return a function that tells whether a name could be that of a tool or built-in source.

        `opened` names the tools that were started. The tools of an MCP server that is not among them are unknown, so
        any `server:tool` name passes for it.
        """
        entries = [*(tool.name for tool in self.http), *(tool.name for tool in self.broken)]
        unopened = {*(server.name for server in self.mcp), *entries} - {name.partition(":")[0] for name in opened}
        known = {*BUILT_IN_SOURCES, *opened, *entries}
        return lambda name: name in known or (":" in name and name.partition(":")[0] in unopened)


# Loading


def load_tools(path: str | None) -> ToolSet:
    """Load the tools from the file at `path`, or from the user's own tools.json. A bad entry goes into `broken`."""
    warnings: list[str] = []
    file = read_user_file("tools.json", path, ("tools", "http", "mcp"), warnings)
    if file is None:
        return ToolSet(file_warnings=warnings)
    tools = ToolSet(
        file.path, file.borrowed, keys=ApiKeys([file.path.parent, *config_folders()]), file_warnings=warnings
    )
    table = file.content.get("tools", file.content)
    table = table if isinstance(table, dict) else {"http": table}
    for kind, add in (("http", _add_http_tool), ("mcp", _add_mcp_server)):
        for number, entry in enumerate(as_list(table.get(kind))):
            try:
                add(tools, entry)
            except ValueError as error:
                name = entry.get("name") if isinstance(entry, dict) else None
                tools.broken.append(BrokenTool(str(name or f"{kind}[{number}]"), describe_invalid_entry(error)))
    if built_in := as_list(table.get("builtin")):
        warnings.append(f"{file.path}: Blueprint lacks bob-bar's built-in tools: {', '.join(map(str, built_in))}")
    return tools


def _add_http_tool(tools: ToolSet, entry: Any) -> None:
    """Validate an HTTP tool's entry and add it. Raises ValueError if its name is taken or a key is not set."""
    tool = HttpTool.model_validate(_expand_shorthand(entry) if isinstance(entry, dict) else entry)
    if tool.name in BUILT_IN_SOURCES or any(other.name == tool.name for other in tools.http):
        raise ValueError("its name is already taken")
    if missing := [name for name in tool.keys_needed if not tools.keys.get(name)]:
        raise ValueError(f"set {' and '.join(missing)} under [keys] in api_keys.toml, or in the environment")
    tools.http.append(tool)


def _add_mcp_server(tools: ToolSet, entry: Any) -> None:
    """Validate an MCP server's entry and add it. Raises ValueError if its name is taken."""
    server = McpServer.model_validate(entry)
    if any(other.name == server.name for other in tools.mcp):
        raise ValueError("its name is already taken")
    tools.mcp.append(server)
