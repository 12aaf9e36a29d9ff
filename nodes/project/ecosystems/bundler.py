"""Ruby: the literals of a Gemfile or gemspec, and Gemfile.lock."""

import posixpath
import re

from configs.reading import FileProblem
from nodes.common.evidence.quoting import numbered
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Declared, Lock, Locked, Manifest, Reader, Stated
from nodes.project.ecosystems.origins import index_origin
from state.project import Origin

_STRING = re.compile(r"""["']([^"'\n]*)["']""")
_GEM = re.compile(r"""gem[ (]+["']([\w.-]+)["'](.*)""")
_RANGE = re.compile(r"""["']((?:[<>~!]?=?>?\s*)\d[\w.]*)["']""")
_OPENS = re.compile(r"(?:if|unless|case|begin|def|while)\b|.*\bdo(?:\s*\|[^|]*\|)?$")
_GEMSPEC = re.compile(r"""^[ \t]*+\w++\.add_(runtime_|development_)?dependency[ (]+(?:["']|%q<)([\w.-]+).(.*)""", re.M)
_SPEC = re.compile(r" +([\w.-]+) \(([^)-]+)(?:-[^)]*)?\)(?: sha256=(\w+))?")
_SECTIONS: dict[str, Origin] = {"GEM": "registry", "GIT": "git", "PATH": "path"}


def read_gemfile(files: ProjectFiles, path: str) -> Manifest:
    manifest, blocks, source = Manifest("gem", path), list[str](), ""
    for number, raw in enumerate(files.text(path).split("\n"), 1):
        line = re.split(r"(?:^|\s)#", raw[:1000], maxsplit=1)[0].strip()
        if gem := _GEM.match(line):
            manifest.dependencies.append(_gem(gem[1], gem[2], number, blocks, source))
        elif line.startswith(("ruby ", "ruby(")) and (stated := _RANGE.search(line)):
            manifest.runtimes.append(Stated("ruby", stated[1], number))
        elif line.startswith("source") and not _OPENS.match(line):
            source = "".join(_STRING.findall(line)[:1])
        if _OPENS.match(line) and not line.endswith(" end"):
            blocks.append(line)
        elif line == "end":
            blocks = blocks[:-1]
    return manifest


def read_gemspec(files: ProjectFiles, path: str) -> Manifest:
    text = files.text(path)
    manifest = Manifest("gem", path, posixpath.basename(path).removesuffix(".gemspec"))
    for line, match in numbered(_GEMSPEC, text):
        manifest.dependencies.append(_gem(match[2], match[3], line, [], ""))
        manifest.dependencies[-1].development = match[1] == "development_"
    for line, match in numbered(re.compile(r"required_ruby_version\b(.*)"), text):
        manifest.runtimes += [Stated("ruby", version, line) for version in _RANGE.findall(match[1])[:1]]
    return manifest


def read_lock(files: ProjectFiles, path: str) -> Lock:
    lock, section, remote = Lock(path), "", ""
    found: dict[tuple[str, str], tuple[Origin, str | None]] = {}
    hashes: dict[tuple[str, str], list[str]] = {}
    for number, line in enumerate(files.text(path).split("\n"), 1):
        if line[:1].strip():
            section = line.strip()
            if not section.replace(" ", "").isalpha() or not section.isupper():
                raise FileProblem(path, "is not a valid Bundler lock file", number)
        elif line.startswith("  remote: "):
            remote = line.split()[-1]
        elif (spec := _SPEC.match(line)) and not line.startswith("     "):
            if section in _SECTIONS:
                found[spec[1], spec[2]] = index_origin(remote) if section == "GEM" else (_SECTIONS[section], None)
            elif spec[3]:
                hashes.setdefault((spec[1], spec[2]), []).append(f"sha256:{spec[3]}")
    for release, origin in found.items():
        lock.add("gem", Locked(*release, *origin, tuple(hashes.get(release, ()))))
    return lock


def _gem(name: str, arguments: str, line: int, blocks: list[str], source: str) -> Declared:
    declared = ", ".join(_RANGE.findall(re.split(r"\w:|=>", arguments, maxsplit=1)[0]))
    exact = re.fullmatch(r"=?\s*(\d[\w.]*)", declared)
    entry = Declared(name, declared, line, exact[1] if exact else None, bool(exact))
    context = " ".join([*(f":{block}" for block in blocks), arguments])
    if "group" in context:
        entry.development = (
            bool(re.search(r"development|test|\bdocs?\b|lint|rubocop", context)) and "production" not in context
        )
        entry.optional = "optional" in context
    if re.search(r"[:\s,](?:git|github|gitlab)\b(?::|\s*=>|[ (]+[\"'])", context):
        entry.origin = "git"
    elif re.search(r"[:\s,]path\b(?::|\s*=>|[ (]+[\"'])", context):
        entry.origin = "path"
    else:
        own = re.search(r"""source\b[:=> (]+["']([^"']+)""", context)
        entry.origin, entry.index = index_origin(own[1] if own else source)
    return entry


BUNDLER = Reader(
    "gem",
    manifests={"*.gemspec": read_gemspec, "Gemfile": read_gemfile, "gems.rb": read_gemfile},
    locks={"Gemfile.lock": read_lock, "gems.locked": read_lock},
)
