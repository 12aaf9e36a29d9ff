"""Find every file of the project that imports a package."""

import re

from nodes.code.outline import Outline, outline_of
from nodes.common.evidence import matches_with_lines
from nodes.packages.project import Project, import_names, is_within_module
from nodes.packages.release import Release

# For each ecosystem, how code reaches the module ROOT without an import statement.
_OTHER_IMPORTS = {
    "pypi": r"""\b(?:import_module|__import__|importorskip)\(\s*["']ROOT["'.]""",
    "npm": r"""(?:\b(?:import|require|require\.resolve|requireActual|importActual)\(\s*|@import\s+)["'`]ROOT["'`/]""",
    "cargo": r"(?<![\w:])(?:::)?ROOT::",
    "gem": r"""(?<![\w:"'#])(?:::)?ROOT(?:::|\.\w|\(|\[)|(?:<|\binclude|\bextend) ROOT\b""",
    "composer": r"(?<![\w\\])\\ROOT\\",
    "maven": r"""(?<![\w."])(?<!package )ROOT\.(?:\w+\.)*[A-Z]""",
    "nuget": r"""(?<![\w."])(?<!namespace )ROOT\.[A-Z]""",
}


def find_importers(release: Release, project: Project) -> list[str]:
    """List the files that import the release's package, in any way. Tests count too."""
    ecosystem, roots = release.coordinates.ecosystem, _root_modules(release)
    # `from google.cloud import storage` does not have the text `google.cloud.storage`.
    words = {root.rpartition(".")[2] if ecosystem == "pypi" else root for root in roots}
    candidates = project.files_mentioning(words, ecosystem)
    return sorted(path for path in candidates if _imports_any(outline_of(path, project.read(path)), roots, ecosystem))


def _root_modules(release: Release) -> set[str]:
    """Return the names by which code imports the release. For a gem, those include the files that it may require."""
    roots = import_names(release)
    if release.coordinates.ecosystem == "gem":
        name = release.coordinates.name
        roots |= {name, name.replace("-", "/")}
        roots |= {match[1] for path in release.files if (match := re.fullmatch(r"lib/([^/]+)\.rb", path))}
    return roots


def _imports_any(outline: Outline, roots: set[str], ecosystem: str) -> bool:
    """Tell whether a file imports one of the root modules, or something under one."""
    for statement in outline.imports:
        modules = [statement.module]
        if ecosystem == "pypi":
            modules += [f"{statement.module}.{name}" for name in statement.names]
        if any(is_within_module(module, root, ecosystem) for module in modules for root in roots):
            return True
    if ecosystem not in _OTHER_IMPORTS:
        return False
    any_root = f"(?:{'|'.join(map(re.escape, sorted(roots)))})"
    pattern = re.compile(_OTHER_IMPORTS[ecosystem].replace("ROOT", any_root))
    return any(not outline.is_comment(line) for line, _ in matches_with_lines(pattern, outline.text))
