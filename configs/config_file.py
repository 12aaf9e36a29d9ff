"""The config file: finding it, and checking each field on its own."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel

from configs.reading import FileProblem, as_list, parse_json, read_text
from configs.settings import ResearchSettings

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

PROJECT_FILE = ".grid/config.json"
USER_FILE = "~/.claude/grid-config.json"


def fields_of(model: type[BaseModel] = ResearchSettings, prefix: str = "research.") -> dict[str, "FieldInfo"]:
    """Each setting by its dotted name."""
    fields: dict[str, FieldInfo] = {}
    for name, field in model.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            fields |= fields_of(field.annotation, f"{prefix}{name}.")
        else:
            fields[prefix + name] = field
    return fields


def checked(field: "FieldInfo", value: Any) -> Any:
    """`value` as the field's type. Raises ValueError if it is not allowed."""
    from pydantic import TypeAdapter

    if get_origin(field.annotation) is list and isinstance(value, str):
        value = as_list(value)
    elif isinstance(value, str):
        value = value.strip().lower()
    elif isinstance(value, bool) and field.annotation is not bool:
        raise ValueError("a truth value is no number")
    kind: Any = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
    return TypeAdapter(kind).validate_python(value)


def allowed_values(field: "FieldInfo") -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(get_args(field.annotation))
    if get_origin(field.annotation) is list:
        return "a list of names"
    if field.annotation is bool:
        return "true or false"
    low, high = (next((getattr(m, end) for m in field.metadata if hasattr(m, end)), None) for end in ("ge", "le"))
    noun = "a whole number" if field.annotation is int else "a number"
    return f"{noun} from {low} to {high}" if high else f"{noun} of {low} or more"


def read_config(root: Path | None, warnings: list[str]) -> tuple[str, dict[str, Any]]:
    """The first file's name, and its valid fields by dotted name. Raises `FileProblem` if it cannot be parsed."""
    path, name = Path(USER_FILE).expanduser(), USER_FILE
    if root and os.path.lexists(root / PROJECT_FILE):
        path, name = root / PROJECT_FILE, PROJECT_FILE
        if not Path(os.path.realpath(path)).is_relative_to(root) or not path.is_file():
            raise FileProblem(name, "is not a file inside the repository")
    elif not os.path.isfile(path):
        return "", {}
    text = read_text(path, name)
    content = parse_json(text, name) if text.strip() else {}
    if not isinstance(content, dict) or not isinstance(content.get("research", {}), dict):
        raise FileProblem(name, 'must hold an object such as {"research": {"enabled": true}}', 1, 1)
    return name, dict(_valid_fields(content.get("research", {}), "research.", name, warnings))


def _valid_fields(section: dict[str, Any], prefix: str, file: str, warnings: list[str]) -> Iterator[tuple[str, Any]]:
    fields = fields_of()
    sections = {name.rpartition(".")[0] for name in fields}
    for key, value in section.items():
        name = prefix + key
        if name in sections and isinstance(value, dict):
            yield from _valid_fields(value, f"{name}.", file, warnings)
        elif name in sections:
            warnings.append(f"{file}: {name} must be an object; its defaults are used")
        elif name not in fields:
            from difflib import get_close_matches

            nearest = get_close_matches(name, [*fields, *sections], 1, cutoff=0)[0]
            warnings.append(f"{file}: {name:.80} is not a setting; did you mean {nearest}?")
        else:
            try:
                yield name, checked(fields[name], value)
            except ValueError:
                allowed = allowed_values(fields[name])
                warnings.append(f"{file}: {name} is {value!r:.60}, but must be {allowed}; its default is used")
