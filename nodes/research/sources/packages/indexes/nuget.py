"""The NuGet sources in the user's NuGet.Config, through version 3 of their API."""

import asyncio
import io
import struct
import zipfile
from fnmatch import fnmatchcase
from pathlib import Path

from configs.reading import string, strings, table, tables
from nodes.common.http import Http, HttpFailure, host_of
from nodes.research.sources.packages.indexes.index import (
    LISTING_LIMIT,
    WHAT_IS_SENT,
    Archive,
    NoIndex,
    Published,
    basic_authorization,
    same_origin,
    split_credentials,
)
from nodes.research.sources.packages.indexes.xml_settings import expanded, settings_in
from nodes.research.sources.source import SourceFailure

_SIGNATURE = ".signature.p7s"
_END_OF_A_ZIP = struct.Struct("<4s4H2LH")


class NugetIndex:
    def __init__(self, http: Http) -> None:
        self._http = http

    def origin(self, name: str) -> str:
        return f"nuget {_sources(name)[0][0]}"

    async def releases(self, name: str, dated: bool, alone: bool) -> list[Published]:
        sources, package = await asyncio.to_thread(_sources, name), name.lower()
        for source, headers in sources[: 1 if alone else None]:
            resources = tables(
                table((await self._http.get(source, what=WHAT_IS_SENT, headers=headers)).json()).get("resources")
            )
            bases = [
                string(each.get("@id"))
                for each in resources
                if string(each.get("@type")).startswith("PackageBaseAddress/3")
            ]
            for folder in (f"{base.rstrip('/')}/{package}" for base in bases[:1]):
                own = headers if same_origin(folder, source) else {}
                try:
                    reply = await self._http.get(
                        f"{folder}/index.json", what=WHAT_IS_SENT, headers=own, limit=LISTING_LIMIT
                    )
                except HttpFailure as failure:
                    if failure.status != 404:
                        raise
                    continue
                versions = strings(table(reply.json()).get("versions"))
                return [
                    Published(each, [Archive(f"{folder}/{each}/{package}.{each}.nupkg", [], None, own)])
                    for each in versions
                ]
        raise SourceFailure(f"{host_of(sources[0][0])} has no package named {name}")


def without_signature(package: bytes) -> bytes:
    """The package as it was before it was signed, which is what a lock file hashes. Signing adds one last entry."""
    try:
        with zipfile.ZipFile(io.BytesIO(package)) as archive:
            last, directory = archive.infolist()[-1], archive.start_dir
    except (zipfile.BadZipFile, IndexError):
        return package  # Reading it names the damage.
    if last.filename != _SIGNATURE:
        return package
    end = package.rindex(b"PK\x05\x06")
    records = package[directory : package.rindex(b"PK\x01\x02", directory, end)]
    mark, disk, first_disk, here, total, _, _, comment = _END_OF_A_ZIP.unpack_from(package, end)
    ending = _END_OF_A_ZIP.pack(mark, disk, first_disk, here - 1, total - 1, len(records), last.header_offset, comment)
    return package[: last.header_offset] + records + ending + package[end + _END_OF_A_ZIP.size :]


def _sources(name: str) -> list[tuple[str, dict[str, str]]]:
    """Where the settings map packages to sources, only the sources with the longest pattern for this one."""
    files = (Path.home() / folder / "NuGet" / "NuGet.Config" for folder in (".nuget", ".config"))
    settings = settings_in(next(filter(Path.is_file, files), Path.home() / "NuGet.Config"))
    disabled = {
        each.get("key") for each in settings.iterfind("disabledPackageSources/add") if each.get("value") == "true"
    }
    fits = {
        source.get("key"): max(
            (len(p) for each in source if fnmatchcase(name.lower(), p := (each.get("pattern") or "").lower())),
            default=0,
        )
        for source in settings.iterfind("packageSourceMapping/packageSource")
    }
    sources = []
    for source in settings.iterfind("packageSources/add"):
        key, (address, headers) = source.get("key") or "", split_credentials(expanded(source.get("value")))
        stored = (
            each for each in settings.iterfind("packageSourceCredentials/*") if each.tag == key.replace(" ", "_x0020_")
        )
        given = {each.get("key"): expanded(each.get("value")) for credentials in stored for each in credentials}
        if "ClearTextPassword" in given:
            headers = basic_authorization(given.get("Username", ""), given["ClearTextPassword"])
        is_mapped = not fits or 0 < fits.get(key, 0) == max(fits.values())
        if address.startswith("http") and address.endswith(".json") and key not in disabled and is_mapped:
            sources.append((address, headers))
    if not sources:
        raise NoIndex("your NuGet.Config names no source for it")
    return sources
