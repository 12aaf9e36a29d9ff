"""The private repositories that a Maven, Gradle or NuGet project names."""

import re

from configs.catalogue import libraries
from nodes.project.ecosystems.files import ProjectFiles
from nodes.project.ecosystems.model import Manifest
from nodes.project.ecosystems.origins import is_public_index

_STATED_IN = {
    "nuget": (("nuget.config", "NuGet.Config", "NuGet.config", "Nuget.config"), r'<add [^<>]*value="(https?://[^"]+)"'),
    "maven": (
        ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
        r"""(?:<repository>(?>(?!</repository>|<url>).)*+<url>|\bmaven ?[({][^{}]{0,200}?["'])(https?://[^<"']+)""",
    ),
}
_NO_SOURCE = re.compile(r"<distributionManagement>.*?</distributionManagement>", re.S)


def mark_private(files: ProjectFiles, manifest: Manifest) -> None:
    """Beside a private repository any package may be private, unless it is a well-known library."""
    if manifest.ecosystem not in _STATED_IN:
        return
    names, pattern = _STATED_IN[manifest.ecosystem]
    texts = (_NO_SOURCE.sub("", files.read(path)) for name in names for path in files.above(manifest.path, name))
    addresses = (address for text in texts for address in re.findall(pattern, text, re.S))
    if feed := next((each for each in addresses if not is_public_index(each)), None):
        well_known = {each.package.lower() for each in libraries()}
        for entry in manifest.dependencies:
            if entry.origin == "registry" and entry.name.lower() not in well_known:
                entry.origin, entry.index = "other index", feed
