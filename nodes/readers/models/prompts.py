"""The prompts, which are files, and the marking of untrusted text within them."""

import re
from string import Template

from configs.data_files import DATA
from nodes.readers.models.model import Prompt

_DATA_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}data\b)", re.I)


class Prompts:
    """Building it reads the files, so that rendering does no I/O."""

    def __init__(self) -> None:
        files = (DATA / "prompts" / "steps").glob("*.md")
        self._templates = {file.stem: Template(file.read_text(encoding="utf-8").strip()) for file in files}

    def text(self, name: str, **values: str) -> str:
        """A value that is missing, or that the file does not use, is an error."""
        template = self._templates[name]
        if unused := values.keys() - template.get_identifiers():
            raise KeyError(f"the prompt {name} does not use {sorted(unused)}")
        return template.substitute(values)

    def prompt(self, name: str, role: str, **values: str) -> Prompt:
        """`role` is the agent's own system prompt."""
        system = self.text("system", role=role).strip()
        return Prompt(system, self.text(name, **values), self.text("shape"), self.text("again"))


def as_data(text: str, identifier: str = "") -> str:
    """Untrusted text, in a block that it cannot close."""
    opening = f'<data id="{identifier}">' if identifier else "<data>"
    return f"{opening}\n{_DATA_TAG.sub('&lt;', text.strip()) or '(none)'}\n</data>"
