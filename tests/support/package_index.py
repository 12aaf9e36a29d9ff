"""A Python package index and an npm registry on loopback."""

import base64
import hashlib
import io
import json
import re
import tarfile
import zipfile

from tests.support.server import Answer

PUBLISHED = "2024-05-01T12:00:00Z"


def tarball(files, top="package"):
    """Return the bytes of a .tar.gz archive with `files` in the folder `top`."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(files):
    """Return the bytes of a zip archive of `files`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class PackageIndex:
    """Serves releases from `server`. Each `publish_*` gives the archive's route, which a test may replace or wrap."""

    def __init__(self, server):
        self.server = server
        self.environment = {"PIP_INDEX_URL": f"{server.url}/simple/", "NPM_CONFIG_REGISTRY": f"{server.url}/npm/"}

    def use(self, monkeypatch):
        """Point pip's and npm's settings here, for this process and its children."""
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)
        return self

    def publish_pypi(
        self, name, version, files, *, wheel=False, metadata="", requires_python=None, yanked=False, published=PUBLISHED
    ):
        """Publish a Python release made of `files`. `metadata` holds further headers, such as "License: MIT"."""
        headers = [
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}",
            metadata.strip(),
            requires_python and f"Requires-Python: {requires_python}",
        ]
        about = "\n".join(filter(None, headers)) + "\n"
        stem = f"{re.sub(r'[-_.]+', '_', name).lower()}-{version}"
        if wheel:
            filename, archive = f"{stem}-py3-none-any.whl", zipped({f"{stem}.dist-info/METADATA": about} | files)
        else:
            filename, archive = f"{stem}.tar.gz", tarball({"PKG-INFO": about} | files, stem)
        project = re.sub(r"[-_.]+", "-", name).lower()
        empty = Answer(
            {"meta": {"api-version": "1.1"}, "name": project, "files": []},
            headers={"Content-Type": "application/vnd.pypi.simple.v1+json"},
        )
        page = self.server.routes.setdefault(f"/simple/{project}/", empty).body
        route = f"/files/{filename}"
        page["files"].append(
            {
                "filename": filename,
                "url": route,
                "hashes": {"sha256": hashlib.sha256(archive).hexdigest()},
                "requires-python": requires_python,
                "yanked": yanked,
                "size": len(archive),
                "upload-time": published,
            }
        )
        self.server.routes[route] = archive
        return route

    def publish_npm(self, name, version, files, *, published=PUBLISHED, **manifest):
        """Publish an npm release made of `files`. `manifest` holds further fields of its package.json."""
        manifest = {"name": name, "version": version} | manifest
        archive = tarball({"package.json": json.dumps(manifest, indent=2)} | files)
        route = f"/npm/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode()
        page = self.server.routes.setdefault(
            f"/npm/{name.replace('/', '%2f')}", {"name": name, "dist-tags": {}, "versions": {}, "time": {}}
        )
        page["versions"][version] = manifest | {"dist": {"tarball": self.server.url + route, "integrity": integrity}}
        page["time"][version] = published
        if "-" not in version:
            page["dist-tags"]["latest"] = version
        self.server.routes[route] = archive
        return route
