"""Choosing the splitter for a file."""

from nodes.research.passages.sections.declarations import declaration_sections
from nodes.research.passages.sections.prose import prose_sections
from nodes.research.passages.sections.python import parse_python, python_sections
from nodes.research.passages.sections.section import Document, Section
from nodes.research.passages.sections.xml_docs import xml_sections

PYTHON = (".py", ".pyi")
OTHER_CODE = (
    ".ts",
    ".mts",
    ".cts",
    ".tsx",
    ".js",
    ".mjs",
    ".cjs",
    ".jsx",
    ".go",
    ".rs",
    ".rb",
    ".php",
    ".java",
    ".kt",
    ".cs",
)
_LONGEST_PYTHON_LINE = 5000


def split_passages(path: str, text: str) -> list[Section]:
    """Cut a file into sections within the quote limit. Source is told by its ending; all else is read as prose."""
    document = Document(path, text)
    is_page = "://" in path
    is_laid_out = max(map(len, document.lines)) <= _LONGEST_PYTHON_LINE
    if not is_page and path.endswith(PYTHON) and is_laid_out and (module := parse_python(text)):
        sections = python_sections(document, module)
    elif not is_page and path.endswith((*PYTHON, *OTHER_CODE)):
        sections = declaration_sections(document)
    elif not is_page and path.endswith(".xml"):
        sections = xml_sections(document)
    else:
        sections = prose_sections(document)
    return sorted(sections, key=lambda section: section.start)
