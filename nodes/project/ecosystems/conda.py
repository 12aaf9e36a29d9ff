"""A conda environment: its Python, its packages, and those that it leaves to pip."""

import re

from configs.reading import as_list, string, table
from nodes.project.ecosystems.files import Lines, ProjectFiles
from nodes.project.ecosystems.model import Declared, Manifest, Stated
from nodes.project.ecosystems.python_requirements import declared_in, names_no_package
from nodes.repository.paths import join

_SPEC = re.compile(r"(?:[\w./-]+::)?([\w.-]+) *(.*)")
_EXACT = re.compile(r"(?:==|=|)(\d+\.\d+\.\d+\w*)(?:[= ]\S+)?|==(\d[\w.]*)")


def read_environment(files: ProjectFiles, path: str) -> Manifest | None:
    listed, lines = as_list(files.yaml(path).get("dependencies")), Lines(files.text(path))
    manifest = Manifest("pypi", path, is_package=False)
    for entry in listed:
        by_pip = [string(each) for each in as_list(table(entry).get("pip"))]
        packages = [each for each in by_pip if not names_no_package(files, path, each)]
        manifest.dependencies += declared_in(packages, lines, lines.of("pip"))
        manifest.includes += [join(manifest.folder, each[2:].strip()) for each in by_pip if each.startswith("-r")]
        if (spec := _SPEC.fullmatch(string(entry))) and spec[1] == "python":
            manifest.runtimes += [Stated("python", spec[2].lstrip("="), lines.of("python"))] if spec[2] else []
        elif spec and spec[1] != "pip":
            # A channel's package may share only its name with one on the package index.
            version = exact[1] or exact[2] if (exact := _EXACT.fullmatch(spec[2])) else None
            found = Declared(
                spec[1], spec[2], lines.of(spec[1]), version, bool(version), origin="other index", index="conda"
            )
            manifest.dependencies.append(found)
        elif not spec and "pip" not in table(entry):
            files.skip(path, lines.containing(string(entry) or "dependencies"))
    return manifest if listed else None
