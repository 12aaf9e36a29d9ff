"""Parses Ruby's Gemfile, gemspec and Gemfile.lock. Only literals are read, and no Ruby is run."""

import posixpath
import re

from configs.parsing import FileProblem
from nodes.common.evidence import matches_with_lines
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import (
    DeclaredDependency,
    DeclaredRuntime,
    EcosystemParsers,
    LockedPackage,
    LockFile,
    Manifest,
    index_origin,
)
from nodes.repository.paths import join
from state.project import Origin

_STRING = re.compile(r"""["']([^"'\n]*)["']""")
_GEM = re.compile(r"""gem[ (]+["']([\w.-]+)["'](.*)""")
_RANGE = re.compile(r"""["']((?:[<>~!]?=?>?\s*)\d[\w.]*)["']""")
_OPENS_BLOCK = re.compile(r"(?:if|unless|case|begin|def|while)\b|.*\bdo(?:\s*\|[^|]*\|)?$")
_GEMSPEC = re.compile(
    r"""^[ \t]*+\w++\.add_(runtime_|development_)?dependency[ (]+(?:["']|%q<)([\w.-]+)["'>](.*)""", re.M
)
_MAY_DECLARE_GEM = re.compile(r"""(?<![\w.:-])gem[ (]+[^\s=]|\b(?:eval_gemfile|instance_eval|eval|load)[ (]""")
_ADDS_DEPENDENCY = re.compile(r"^[^#\n]*\badd_(?:runtime_|development_)?dependency\b", re.M)
_INCLUDE = re.compile(r"(?:eval_gemfile|instance_eval|eval)[ (](.*)")
_PATH_CODE = re.compile(r"File\.(?:expand_path|join|dirname|read)|__dir__|__FILE__|binding|[\s(),]")
_MODIFIER = re.compile(r"\s(?:if|unless)\s.*")
_FIRST_OPTION = re.compile(r"\w+:(?!:)|:\w+\s*=>|\*\*")
_LOCKED_GEM = re.compile(r" +([\w.-]+) \(([^)-]+)(?:-[^)]*)?\)(?: sha256=(\w+))?")
_MAX_INCLUDES = 100
_ORIGIN_BY_LOCK_SECTION: dict[str, Origin] = {"GEM": "registry", "GIT": "git", "PATH": "path"}
_MAX_LINE_CHARS = 1000


def read_gemfile(files: ProjectFiles, path: str) -> Manifest:
    """Parse a Gemfile, with the files that it includes."""
    manifest = Manifest("gem", path)
    _read_statements(files, manifest, path, [], "", {path})
    return manifest


def _read_statements(
    files: ProjectFiles, manifest: Manifest, path: str, blocks: list[str], source: str, seen: set[str]
) -> None:
    """Add the gems and Ruby version of a Gemfile, or of a file that it includes, to the manifest.

    `blocks` are the opening lines of the enclosing blocks, such as `group :test do`. `source` is the default gem
    server, and `seen` holds the files that were already included.
    """
    blocks = list(blocks)
    for number, raw in enumerate(files.text(path).split("\n"), 1):
        line = re.split(r"(?:^|\s)#(?!\{)", raw[:_MAX_LINE_CHARS], maxsplit=1)[0].strip()
        gem = _GEM.match(line)
        included = _included_file(files, path, line)
        if not included and _MAY_DECLARE_GEM.search(_STRING.sub('""', gem[2] if gem else line)):
            files.mark_not_understood(path, number)
        if gem:
            manifest.dependencies.append(_parse_gem_call(gem[1], gem[2].partition(";")[0], number, blocks, source))
            manifest.dependencies[-1].included_file = path if path != manifest.path else None
        elif included and included not in seen and len(seen) < _MAX_INCLUDES:
            seen.add(included)
            with files.warn_on_file_problem():
                _read_statements(files, manifest, included, blocks, source, seen)
        elif included and included not in seen:
            files.mark_not_understood(path, number)
        elif line.startswith(("ruby ", "ruby(")) and path == manifest.path and (ruby_version := _RANGE.search(line)):
            manifest.runtimes.append(DeclaredRuntime("ruby", ruby_version[1], number))
        elif line.startswith("source") and not _OPENS_BLOCK.match(line):
            source = "".join(_STRING.findall(line)[:1])
        if _OPENS_BLOCK.match(line) and not line.endswith(" end"):
            blocks.append(line)
        elif line == "end":
            blocks = blocks[:-1]


def _included_file(files: ProjectFiles, path: str, line: str) -> str | None:
    """Return the repository's file that this line evaluates, if its path is made of literals alone."""
    call = _INCLUDE.match(_MODIFIER.sub("", line))
    if not call or _PATH_CODE.sub("", _STRING.sub("", call[1])):
        return None
    name = "/".join(_STRING.findall(call[1])).removeprefix("#{__dir__}/")
    is_from_the_file = "expand_path" in call[1] and "__FILE__" in call[1] and "dirname" not in call[1]
    included = join(path if is_from_the_file else posixpath.dirname(path), name)
    return included if included in files.repository else None


def read_gemspec(files: ProjectFiles, path: str) -> Manifest:
    """Parse a gemspec's dependencies and required Ruby version."""
    text = files.text(path)
    manifest = Manifest("gem", path, posixpath.basename(path).removesuffix(".gemspec"))
    for line, match in matches_with_lines(_GEMSPEC, text):
        manifest.dependencies.append(_parse_gem_call(match[2], match[3], line, [], ""))
        manifest.dependencies[-1].development = match[1] == "development_"
    understood = {entry.line for entry in manifest.dependencies}
    for line, _ in matches_with_lines(_ADDS_DEPENDENCY, text):
        if line not in understood:
            files.mark_not_understood(path, line)
    for line, match in matches_with_lines(re.compile(r"required_ruby_version\b(.*)"), text):
        manifest.runtimes += [DeclaredRuntime("ruby", version, line) for version in _RANGE.findall(match[1])[:1]]
    return manifest


def read_lock(files: ProjectFiles, path: str) -> LockFile:
    """Parse a Gemfile.lock into each gem's version, origin and checksums."""
    lock = LockFile(path)
    section = ""
    remote = ""
    origins: dict[tuple[str, str], tuple[Origin, str | None]] = {}
    hashes: dict[tuple[str, str], list[str]] = {}
    for number, line in enumerate(files.text(path).split("\n"), 1):
        if line[:1].strip():
            section = line.strip()
            remote = ""
            if not section.replace(" ", "").isalpha() or not section.isupper():
                raise FileProblem(path, "is not a valid Bundler lock file", number)
        elif line.startswith("  remote: "):
            # An old lock file lists several remotes for one section, and any of them may have served a gem.
            remote = remote if index_origin(remote)[1] else line.split()[-1]
        elif (spec := _LOCKED_GEM.match(line)) and not line.startswith("     "):
            if section in _ORIGIN_BY_LOCK_SECTION:
                origins[spec[1], spec[2]] = (
                    index_origin(remote) if section == "GEM" else (_ORIGIN_BY_LOCK_SECTION[section], None)
                )
            elif spec[3]:
                hashes.setdefault((spec[1], spec[2]), []).append(f"sha256:{spec[3]}")
        elif section in _ORIGIN_BY_LOCK_SECTION and re.match(r" {4}\S", line):
            files.mark_not_understood(path, number)
    for release, origin in origins.items():
        digests = tuple(hashes.get(release, ()))
        lock.add("gem", LockedPackage(*release, *origin, digests, is_from_public_index=origin[0] == "registry"))
    return lock


def _parse_gem_call(name: str, arguments: str, line: int, blocks: list[str], source: str) -> DeclaredDependency:
    """Build a dependency from the arguments of a `gem` call and the `blocks` (such as `group :test do`) around it.

    `source` is the gem server to use if neither names one.
    """
    ranges = _FIRST_OPTION.split(_MODIFIER.sub("", arguments.partition(" # ")[0]), maxsplit=1)[0]
    is_computed = bool(re.search(r"\w", _RANGE.sub("", ranges).replace(".freeze", "")))
    declared = "" if is_computed else ", ".join(_RANGE.findall(ranges))
    exact = re.fullmatch(r"=?\s*(\d[\w.]*)", declared)
    version = exact[1] if exact else None
    entry = DeclaredDependency(name, declared, line, version, pinned=bool(exact), computed=is_computed)
    if not re.match(r"(?:\.freeze)?\s*(?:$|[,)#]|if\b|unless\b)", arguments):  # The name is joined to more.
        entry.name = ""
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
        source_option = re.search(r"""source\b[:=> (]+["']([^"']+)""", context)
        entry.origin, entry.index = index_origin(source_option[1] if source_option else source)
    return entry


BUNDLER = EcosystemParsers(
    "gem",
    manifests={"*.gemspec": read_gemspec, "Gemfile": read_gemfile, "gems.rb": read_gemfile},
    locks={"Gemfile.lock": read_lock, "gems.locked": read_lock},
)
