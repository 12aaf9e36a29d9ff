"""What others depend on: a project's contract files."""

import re
from collections.abc import Iterator

from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.statements import first_line, own_files
from state.findings import ApiContract
from state.project import Constraint

_CONTRACT = re.compile(r"""^\s{0,8}["']?(?:openapi|swagger)["']?:|^(?:service|message|type) """, re.M)
_CONTRACTS = {
    "OpenAPI": ("*openapi*.json", "*openapi*.y*ml", "*swagger*.json", "*swagger*.y*ml"),
    "Protocol Buffers": ("*.proto",),
    "GraphQL": ("schema*.graphql", "*.graphqls", "schema.gql"),
}


def contract_constraints(files: ProjectFiles) -> Iterator[Constraint]:
    for name, patterns in _CONTRACTS.items():
        lines = {path: line for path in own_files(files, *patterns) if (line := first_line(files, path, _CONTRACT))}
        if paths := list(lines):
            yield Constraint(
                kind="contract",
                subject=name,
                finding=ApiContract(language=name, paths=paths),
                paths=paths,
                environment="API clients",
                evidence=files.cite(paths[0], lines[paths[0]]),
            )
