"""The one client for HTTP tools, the user's and the search providers'."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from configs.tools import PLACEHOLDER, RESPONSE_PATH_STEP, ApiKeys, HttpTool, ToolParameter
from nodes.common.http import Http, HttpFailure, Response, host_of
from nodes.passages.source import SourceFailure
from nodes.research.documents import response_text
from nodes.research.tools.replies import Secrets, secret_values

_JSON_TYPES = {"number": "number", "boolean": "boolean", "bool": "boolean", "array": "array", "object": "object"}
_BOOLEAN_WORDS = dict.fromkeys(("true", "1", "yes", "y"), True) | dict.fromkeys(("false", "0", "no", "n"), False)


class ToolFailure(SourceFailure):
    """A call to an HTTP tool failed. `status` is the HTTP status, if the server answered."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class HttpToolClient:
    """Calls one HTTP tool as its definition says: it builds the request from arguments, and extracts the reply's
    content.
    """

    def __init__(self, tool: HttpTool, keys: ApiKeys, http: Http, what: str) -> None:
        """Collect the tool's secrets, so that they can be masked. `what` names the kind of data that a call sends."""
        self.tool = tool
        self._keys = keys
        self._http = http
        self._what = what
        written = secret_values(tool.headers | {name: item.default for name, item in tool.parameters.items()})
        password = unquote(urlsplit(tool.endpoint).password or "")
        self.secrets = Secrets([*map(keys.get, tool.keys_needed), *written, *secret_values(keys.stored), password])

    @property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of the parameters that a caller may set. Those with a default are fixed, and are left out."""
        settable = {name: item for name, item in self.tool.parameters.items() if item.default is None}
        return {
            "type": "object",
            "properties": {name: _parameter_schema(item) for name, item in settable.items()},
            "required": [name for name, item in settable.items() if item.required],
        }

    async def call(self, arguments: Mapping[str, Any]) -> Any:
        """Call the tool, and return its reply as JSON values or text, with secrets not yet masked.

        Returns None for a status that the tool's definition ignores, and raises ToolFailure for any other failure.
        """
        try:
            return self._content(await self._send(self._parameter_values(arguments)))
        except HttpFailure as failure:
            if failure.status and _status_matches(failure.status, self.tool.acceptable_status):
                return None
            # The cause is dropped, since a traceback could show a key in it.
            raise ToolFailure(self.secrets.hide(f"{self.tool.name}: {failure}"), failure.status) from None

    def _parameter_values(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Give each parameter its value: from an API key, else its fixed default, else the caller's argument."""
        values = {}
        for name, parameter in self.tool.parameters.items():
            if parameter.key:
                values[name] = _convert_to_type(self._keys.get(parameter.key), parameter.type)
            elif parameter.default is not None:
                values[name] = parameter.default
            elif arguments.get(name) is not None:
                values[name] = _convert_to_type(_apply_template(arguments[name], parameter.template), parameter.type)
            elif parameter.required:
                raise HttpFailure(f"the required parameter `{name}` was not given")
        return values

    async def _send(self, values: dict[str, Any]) -> Response:
        """Send the request, with each value in the path, the query string or the JSON body, as the tool defines."""
        tool = self.tool
        url = tool.endpoint
        for name in tool.path_params:
            url = _fill_path_parameter(url, name, _as_text(values[name]))
        rest = {name: value for name, value in values.items() if name not in tool.path_params}
        in_query = tool.method in ("GET", "DELETE")
        return await self._http.request(
            tool.method,
            url,
            what=self._what,
            headers={name: self._keys.expand(value) for name, value in tool.headers.items()},
            params={name: _as_text(value) for name, value in rest.items()} if in_query else None,
            body=None if in_query else rest,
            # A caller that fills in the host chooses where the request goes.
            untrusted=url.split("/")[2].partition("?")[0] != tool.endpoint.split("/")[2].partition("?")[0],
        )

    def _content(self, response: Response) -> Any:
        """Extract the JSON or text at the tool's `response_path`.

        Return None for an empty reply, and raise on an error status.
        """
        tool = self.tool
        status = response.status
        if _status_matches(status, tool.acceptable_status):
            return None
        if (
            _status_matches(status, tool.error_status)
            if tool.error_status
            else not _status_matches(status, tool.expected_status)
        ):
            raise HttpFailure(f"{host_of(response.url)} answered {status}", status)
        if status >= 300 or not response.body.strip():
            return None
        is_json = "json" in response.headers.get("content-type", "") or tool.response_path
        if (tool.response_format or ("json" if is_json else "text")).lower() == "json":
            return _at_path(response.json(), tool.response_path)
        return _at_path({"text": response_text(response)}, tool.response_path or "text")


def _at_path(value: Any, path: str) -> Any:
    """Return the part of a JSON value at a path such as `data.items[0]`. Raise HttpFailure if it is not there."""
    for step in path.split("."):
        parts = RESPONSE_PATH_STEP.fullmatch(step)
        assert parts, "the path was checked when it was loaded"
        try:
            value = value[parts[1]] if parts[1] else value
            value = (value if isinstance(value, list) else [])[int(parts[2])] if parts[2] else value
        except (LookupError, TypeError):
            raise HttpFailure(f"the reply has no `{step}`, which `{path}` asks for", 200) from None
    return value


def _status_matches(status: int, statuses: list[str]) -> bool:
    """Tell whether an HTTP status is in the list, as itself or by its class, such as `4xx`."""
    return str(status) in statuses or f"{status // 100}xx" in statuses


def _parameter_schema(parameter: ToolParameter) -> dict[str, Any]:
    """Return the JSON Schema of one parameter of an HTTP tool."""
    kind = _JSON_TYPES.get(parameter.type, "integer" if parameter.type == "integer" else "string")
    return {"type": kind, "description": parameter.description} | ({"items": {}} if kind == "array" else {})


def _fill_path_parameter(url: str, name: str, value: str) -> str:
    """Put the URL-encoded value in place of `{name}` or `:name`. Refuse a value that would lead to another path."""
    if value in ("", ".", ".."):
        raise HttpFailure(f"`{name}` is part of the path, and cannot be {value!r}")
    return re.sub(rf"\{{{re.escape(name)}\}}|:{re.escape(name)}\b", quote(value, safe="", errors="replace"), url)


def _apply_template(value: Any, template: str | None) -> Any:
    """Put the value into the placeholder of the parameter's template, if it has a template."""
    return PLACEHOLDER.sub(lambda _: _as_text(value), template) if template else value


def _as_text(value: Any) -> str:
    """Return a string as it is, and any other value as compact JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _convert_to_type(value: Any, declared: str) -> Any:
    """Convert a value to the parameter's declared type. One that does not convert is returned as text."""
    text = _as_text(value)
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = None
    match _JSON_TYPES.get(declared):
        case "number" if type(parsed) is int or (type(parsed) is float and math.isfinite(parsed)):
            return parsed
        case "boolean":
            return _BOOLEAN_WORDS.get(text.strip().lower(), text)
        case "array":
            return parsed if isinstance(parsed, list) else [item.strip() for item in text.split(",")]
        case "object" if isinstance(parsed, dict):
            return parsed
    return text
