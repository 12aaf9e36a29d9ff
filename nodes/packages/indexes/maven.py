"""The repository that the user's Maven takes for `central`. `mvn` itself is never run, since it runs plugins."""

import asyncio
import os
import re
import zipfile
from pathlib import Path

from lxml import etree

from nodes.common.http import Http, host_of
from nodes.common.programs import find_program, is_inside
from nodes.packages.indexes.index import (
    Archive,
    NoIndex,
    PublishedRelease,
    ReleaseListing,
    basic_authorization,
    expand_variables,
    get_if_present,
    parse_xml,
    read_xml_settings,
    split_credentials,
)
from nodes.passages.source import SourceFailure, SourceUnavailable

_COVERS_CENTRAL = {"*", "central", "external:*"}
_SUPER_POM = "org/apache/maven/model/pom-4.0.0.xml"
_SETTINGS_FLAG = re.compile(r"(?:^|\s)(?:-s|-gs|--settings|--global-settings)")
_COORDINATE = re.compile(r"\w[\w.+-]{0,200}", re.A)


class MavenIndex:
    """Lists a package's releases in the Maven repository that the user's settings.xml gives for `central`."""

    def __init__(self, http: Http, project: Path | None) -> None:
        self._http = http
        self._project = project

    def origin(self, name: str) -> str:
        """Return `maven` and the repository's address, which keep its cache entries apart from others'."""
        return f"maven {_central_repository(self._project)[0]}"

    async def releases(self, name: str, dated: bool, alone: bool, version: str) -> ReleaseListing:
        """List the releases of a `group:artifact`, each with its source jar.

        A given version is looked up by its POM, as Maven does: a mirror's list is often stale or missing.
        """
        address, headers = await asyncio.to_thread(_central_repository, self._project)
        group, _, artifact = name.partition(":")
        folder = f"{address}/{group.replace('.', '/')}/{artifact}"

        def published(version: str) -> PublishedRelease:
            jar = f"{folder}/{version}/{artifact}-{version}-sources.jar"
            return PublishedRelease(version, [Archive(jar, hashes=[], headers=headers, sha1_url=f"{jar}.sha1")])

        if _COORDINATE.fullmatch(version):
            pom = await get_if_present(self._http, f"{folder}/{version}/{artifact}-{version}.pom", headers)
            if pom and (moved := _relocation(pom.body, group, artifact, version)):
                raise SourceUnavailable(f"{name} {version} has moved to {moved}; ask with --library maven:{moved}")
            if pom:
                return ReleaseListing([[published(version)]])
        reply = await get_if_present(self._http, f"{folder}/maven-metadata.xml", headers)
        if not reply:
            what = f"no release {version} of {name}, and no list of releases" if version else f"no package named {name}"
            raise SourceFailure(f"{host_of(address)} has {what}")
        try:
            listed = parse_xml(reply.body).iterfind(".//{*}versions/{*}version")
        except etree.XMLSyntaxError as error:
            raise SourceFailure(f"{host_of(address)} did not answer with a list of releases for {name}") from error
        return ReleaseListing([[published((element.text or "").strip()) for element in listed]])


def _relocation(pom: bytes, group: str, artifact: str, version: str) -> str:
    """Give the `group:artifact@version` that the POM says it has moved to, or an empty string."""
    try:
        relocation = parse_xml(pom).find("{*}distributionManagement/{*}relocation")
    except etree.XMLSyntaxError:
        return ""  # Old POMs have HTML entities, which Maven accepts.
    if relocation is None:
        return ""
    old = {"groupId": group, "artifactId": artifact, "version": version}
    stated = {part: (relocation.findtext(f"{{*}}{part}") or "").strip() for part in old}
    new = old | {part: text for part, text in stated.items() if _COORDINATE.fullmatch(text)}
    return "{groupId}:{artifactId}@{version}".format_map(new) if new != old else ""


def _central_repository(project: Path | None) -> tuple[str, dict[str, str]]:
    """Give the address that stands for `central`, and the headers with its credentials."""
    installation = _maven_home(project)
    files = [Path.home() / ".m2/settings.xml", *([installation / "conf/settings.xml"] if installation else [])]
    settings = [read_xml_settings(file) for file in files]
    chosen = next(iter(_mirrors_of_central(settings) or _central_in_profiles(settings)), None)
    if chosen is None:
        default = _default_repository(installation) if installation and not _has_other_settings(project) else ""
        if not default:
            raise NoIndex("settings.xml names no mirror")
        return default, {}
    if _child_text(chosen, "blocked") == "true":
        raise NoIndex("settings.xml blocks the mirror of central")
    address, headers = split_credentials(_child_text(chosen, "url").rstrip("/"))
    for server in _find_all(settings, "{*}servers/{*}server"):
        if _child_text(server, "id") == _child_text(chosen, "id") and _child_text(server, "username"):
            return address, basic_authorization(_child_text(server, "username"), _child_text(server, "password"))
    return address, headers


def _mirrors_of_central(settings: list[etree._Element]) -> list[etree._Element]:
    """List the mirrors of `central` in Maven's order: one that names exactly `central` comes before any pattern."""
    mirrors = []
    for mirror in _find_all(settings, "{*}mirrors/{*}mirror"):
        covered = {part.strip() for part in _child_text(mirror, "mirrorOf").split(",")}
        if covered & _COVERS_CENTRAL and "!central" not in covered:
            mirrors.append(mirror)
    return sorted(mirrors, key=lambda mirror: _child_text(mirror, "mirrorOf") != "central")


def _central_in_profiles(settings: list[etree._Element]) -> list[etree._Element]:
    """List the repositories by which an active profile redefines `central`."""
    active = {expand_variables(element.text) for element in _find_all(settings, "{*}activeProfiles/{*}activeProfile")}
    profiles = [
        profile
        for profile in _find_all(settings, "{*}profiles/{*}profile")
        if _child_text(profile, "id") in active or _child_text(profile, "activation/{*}activeByDefault") == "true"
    ]
    return [
        element
        for element in _find_all(profiles, "{*}repositories/{*}repository")
        if _child_text(element, "id") == "central"
    ]


def _maven_home(project: Path | None) -> Path | None:
    """Find the folder of the user's Maven. One inside the project is not the user's."""
    if stated := os.environ.get("MAVEN_HOME"):
        folder = Path(stated).resolve()
    elif program := find_program("mvn", project):
        folder = Path(program).resolve().parent.parent
    else:
        return None
    return None if is_inside(folder, project) else folder


def _has_other_settings(project: Path | None) -> bool:
    """Tell whether settings that are not followed may name a repository. The default is then no safe guess."""
    gradle = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    files = [*gradle.glob("init.gradle*"), *gradle.glob("init.d/*")]
    if project:
        files += [*project.glob(".mvn/maven.config"), *project.glob(".mvn/*settings*.xml")]
    has_repositories = read_xml_settings(Path.home() / ".m2/settings.xml").find(".//{*}repository") is not None
    return bool(files or has_repositories or _SETTINGS_FLAG.search(os.environ.get("MAVEN_ARGS", "")))


def _default_repository(installation: Path) -> str:
    """Read the address of `central` from the POM that Maven 3 ships as the parent of all others."""
    for jar in installation.glob("lib/maven-model-builder*.jar"):
        try:
            with zipfile.ZipFile(jar) as archive:
                pom = parse_xml(archive.read(_SUPER_POM))
        except (OSError, KeyError, zipfile.BadZipFile, etree.XMLSyntaxError):
            continue
        return _child_text(pom, "repositories/{*}repository/{*}url").rstrip("/")
    return ""


def _find_all(parents: list[etree._Element], path: str) -> list[etree._Element]:
    return [element for parent in parents for element in parent.iterfind(path)]


def _child_text(element: etree._Element, child: str) -> str:
    """Return the text of an XML child in any namespace, with environment variables expanded."""
    return expand_variables(element.findtext(f"{{*}}{child}"))
