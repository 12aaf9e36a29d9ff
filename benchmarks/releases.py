"""Releases that are made from a tag's source, to be served from loopback."""

import io
import tarfile

from benchmarks.corpus import Corpus
from nodes.repository.paths import folder_prefix

SOURCES = {
    "github.com/spf13/cobra": ("spf13/cobra", "{}"),
    "github.com/go-chi/chi/v5": ("go-chi/chi", "{}"),
    "github.com/labstack/echo/v4": ("labstack/echo", "{}"),
    "github.com/labstack/echo/v5": ("labstack/echo", "{}"),
    "clap": ("clap-rs/clap", "v{}"),
    "walkdir": ("BurntSushi/walkdir", "{}"),
    "reqwest": ("seanmonstar/reqwest", "v{}"),
    "httparty": ("jnunemaker/httparty", "v{}"),
    "rack": ("rack/rack", "v{}"),
    "guzzlehttp/guzzle": ("guzzle/guzzle", "{}"),
    "monolog/monolog": ("Seldaek/monolog", "{}"),
    "org.jsoup:jsoup": ("jhy/jsoup", "jsoup-{}:src/main/java"),
    "com.google.code.gson:gson": ("google/gson", "gson-parent-{}:gson/src/main/java"),
}
"""Each package's repository, and the tree that is published for a version."""


def tagged_files(package: str, version: str, corpus: Corpus) -> dict[str, bytes]:
    """Without the packages that are nested in it, which are published on their own."""
    repo, tree = SOURCES[package]
    with tarfile.open(fileobj=io.BytesIO(corpus.git(repo).run("archive", tree.format(version)))) as archive:
        files = {
            member.name: file.read() for member in archive if member.isfile() and (file := archive.extractfile(member))
        }
    nested = tuple(folder_prefix(path) for path in files if path.endswith(("/go.mod", "/Cargo.toml")))
    return {path: data for path, data in files.items() if not path.startswith(nested)}
