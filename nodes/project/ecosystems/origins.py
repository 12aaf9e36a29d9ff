"""Telling where a dependency comes from."""

import re

from state.project import Origin

_HOST = re.compile(r"(?:\w+\+)?https?://(?:[^/@\s]*@)?([^/:\s]+)(?:/|$)")
_NAMED_AFTER_ITS_TOOL = {
    "org": re.compile(r"(?:pypi|python|npm|yarn|ruby|nuget|maven|apache|gradle|packagist|golang)[a-z]*"),
    "com": re.compile(r"(?:npm|yarn)[a-z]*"),
    "io": re.compile(r"crates"),
}
_RUST_PROJECTS_INDEX = re.compile(r"registry\+https://github\.com/rust-lang/")
_GIT = re.compile(r"git[+@:]|ssh:|(?:github|gitlab|bitbucket|gist):|\S*\.git(?:[#@]|$)")
_PATH = re.compile(r"(?:file|link|portal):|\.{1,2}(?:$|[/\\\[])|~?/|[A-Za-z]:\\")


def is_public_index(address: str) -> bool:
    """A public index has a domain of its own, named after its language or package manager.

    A private one lives under the domain of its owner or vendor. In doubt an index is private, so no name leaks.
    """
    host = _HOST.match(address.strip().lower())
    labels = host[1].split(".") if host else []
    names = _NAMED_AFTER_ITS_TOOL.get(labels[-1]) if len(labels) > 1 else None
    return bool(names and names.fullmatch(labels[-2])) or bool(_RUST_PROJECTS_INDEX.match(address))


def index_origin(address: str | None) -> tuple[Origin, str | None]:
    """The origin and index of a package that comes from the index at `address`."""
    return ("other index", address) if address and not is_public_index(address) else ("registry", None)


def location_origin(location: str) -> Origin:
    """The origin of a dependency that is given by its location; `registry` if this is no location."""
    if _GIT.match(location):
        return "git"
    if _PATH.match(location):
        return "path"
    return "url" if "://" in location else "registry"
