"""MSBuild's imports, properties and conditions, as far as they decide a package's version."""

import posixpath
import re
from collections.abc import Iterator

from nodes.project.ecosystems.files import ProjectFiles, read_once
from nodes.project.ecosystems.xml_tree import Element, expand, read_xml
from nodes.repository.paths import join

SHARED = (
    "Directory.Build.props",
    "Directory.Build.targets",
    "Directory.Packages.props",
    "Packages.props",
    "eng/Versions.props",
)
PROPERTY = re.compile(r"\$\((\w+)\)")

_MOST_IMPORTS = 40
_COMPARISON = re.compile(r"""[\s(]*'?([^'=!\s]*)'?\s*([=!])=\s*'?([^'\s]*?)'?[\s)]*""")
_METHOD = re.compile(r"[\s(]*(!?)'?\$\((\w+)\.(StartsWith|Contains|EndsWith)\(['`]([^'`]*)['`]\)\)'?[\s)]*")


def with_imports(files: ProjectFiles, path: str) -> list[Element]:
    """The shared files above the project and all that is imported, each before the file that may override it."""
    seen = {path}

    def read(source: str) -> Iterator[Element]:
        root = read_xml(files, source)
        for imported in _imports(files, root):
            yield from visit(imported)
        yield root

    def visit(source: str) -> Iterator[Element]:
        if source in files.repository and source not in seen and len(seen) < _MOST_IMPORTS:
            seen.add(source)
            with files.tolerating():
                yield from read(source)

    shared = [source for name in SHARED for source in list(files.above(path, name))[::-1]]
    return [*(root for source in shared for root in visit(source)), *read(path)]


@read_once
def _imports(files: ProjectFiles, root: Element) -> list[str]:
    """Return the repository's files that `root` imports, and skip the imports that could not be followed."""
    found = []
    for each in root.walk("Import"):
        name = re.sub(r"\$\(MSBuild(?:ThisFile|Project)Directory\)[/\\]?", "", each.value("Project"))
        path = join(posixpath.dirname(root.path), name)
        if path in files.repository:
            found.append(path)
        elif "$(" in name or "*" in name:
            # Most such imports are the SDK's own. One matters if it may be a file here that concerns packages.
            candidates = files.repository.named(posixpath.basename(path).rpartition(")")[2])
            unread = (file for file in candidates if not file.endswith(SHARED))
            if any(re.search(r"<Package(?:Reference|Version)\b", files.read(file)) for file in unread):
                files.skip(root.path, each.line)
        elif not each.value("Sdk") and not any(each.conditions()):
            files.skip(root.path, each.line)
    return found


def properties_of(family: list[Element], framework: str = "") -> dict[str, str]:
    fixed = {"TargetFramework": framework} if framework else {}
    properties = dict(fixed)
    for each in (each for root in family for each in root.all("PropertyGroup", "*")):
        if each.tag not in fixed and applies(each, properties):
            properties[each.tag] = each.text
    return properties


def applies(element: Element, properties: dict[str, str]) -> bool:
    """False only if one of its conditions is understood, and fails."""
    return all(
        any(
            all(_holds(term, properties) for term in re.split(r"(?i) and ", choice))
            for choice in re.split(r"(?i) or ", condition)
        )
        for condition in element.conditions()
        if len(condition) < 500
    )


def _holds(term: str, properties: dict[str, str]) -> bool:
    if (call := _METHOD.fullmatch(term)) and call[2] in properties:
        value, part = expand(properties[call[2]], properties, PROPERTY), call[4]
        answers = {"StartsWith": value.startswith(part), "Contains": part in value, "EndsWith": value.endswith(part)}
        return answers[call[3]] != bool(call[1])
    compared = _COMPARISON.fullmatch(expand(term, properties, PROPERTY))
    if not compared or "$" in compared[0]:
        return True
    return (compared[1].lower() == compared[3].lower()) == (compared[2] == "=")
