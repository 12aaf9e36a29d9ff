"""Mirrors of six package registries on loopback, each named in its own tool's settings in a given home."""

import gzip
import hashlib
import json
import os
import subprocess
import tempfile
from pathlib import Path

from tests.support.package_index import tarball, zipped

PROGRAMS = {"go": "go", "cargo": "cargo", "gem": "gem", "composer": "composer"}
_RUSTUP_HOME = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
_RUBY_MARSHAL = "spec = Gem::Package.new(ARGV[0]).spec; STDOUT.binmode; print Gem.deflate(Marshal.dump(spec))"
_RUBY_LISTING = 'STDOUT.binmode; print Marshal.dump(ARGV.each_slice(2).map { |n, v| [n, Gem::Version.new(v), "ruby"] })'


class Mirrors:
    """Serves the six registries from `server`, and writes the settings files in `home` that lead each tool to it."""

    def __init__(self, server, home):
        self.server, self._gems, url = server, [], server.url
        self.environment = {
            "HOME": str(home),
            "GOPROXY": f"{url}/go",
            "GOSUMDB": "off",
            "GOPATH": str(home / "go"),
            "CARGO_HOME": str(home / ".cargo"),
            "CARGO_NET_OFFLINE": "false",
            "BUNDLE_MIRROR__ALL": "",
            "COMPOSER_DISABLE_NETWORK": "0",
            "RUSTUP_HOME": _RUSTUP_HOME,
            "COMPOSER_HOME": str(home / ".composer"),
        }
        repositories = [{"type": "composer", "url": f"{url}/composer"}, {"packagist": False}]
        settings = {
            ".cargo/config.toml": f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+{url}/cargo/"\n',
            ".gemrc": f":sources:\n- {url}/gems/\n",
            ".composer/config.json": json.dumps({"config": {"secure-http": False}, "repositories": repositories}),
            ".m2/settings.xml": (
                f"<settings><mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>{url}/maven</url></mirror></mirrors>"
                "<servers><server><id>own</id><username>ada</username><password>tea</password></server></servers></settings>"
            ),
            ".nuget/NuGet/NuGet.Config": (
                f'<configuration><packageSources><add key="own" value="{url}/nuget/index.json" /></packageSources></configuration>'
            ),
        }
        for name, text in settings.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        server.routes |= {
            "/cargo/config.json": {"dl": f"{url}/cargo/crates"},
            "/composer/packages.json": {"packages": {}},
            "/nuget/index.json": {"resources": [{"@id": f"{url}/nuget/flat/", "@type": "PackageBaseAddress/3.0.0"}]},
        }

    def publish(self, ecosystem, name, version, files):
        """Publish a release made of `files` in the registry of `ecosystem`."""
        self.server.routes |= getattr(self, f"_{ecosystem}")(name, version, files)

    def _go(self, name, version, files):
        """Return the routes that serve a release of a Go module."""
        folder, files = f"/go/{name}/@v", {"go.mod": f"module {name}\n"} | files
        return {
            f"{folder}/list": self.server.routes.get(f"{folder}/list", "") + f"{version}\n",
            f"{folder}/{version}.info": {"Version": version},
            f"{folder}/{version}.mod": files["go.mod"],
            f"{folder}/{version}.zip": zipped({f"{name}@{version}/{path}": text for path, text in files.items()}),
        }

    def _cargo(self, name, version, files):
        """Return the routes that serve a release of a crate."""
        manifest = f'[package]\nname = "{name}"\nversion = "{version}"\n'
        crate, listing = (
            tarball(files | {"Cargo.toml": manifest}, f"{name}-{version}"),
            f"/cargo/{name[:2]}/{name[2:4]}/{name}",
        )
        entry = {"name": name, "vers": version, "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
        return {
            listing: self.server.routes.get(listing, "") + json.dumps(entry) + "\n",
            f"/cargo/crates/{name}/{version}/download": crate,
        }

    def amend_crate(self, name, version, **fields):
        """Change a release's entry in Cargo's index, as with `yanked=True`."""
        listing = f"/cargo/{name[:2]}/{name[2:4]}/{name}"
        entries = map(json.loads, self.server.routes[listing].splitlines())
        amended = (entry | fields if entry["vers"] == version else entry for entry in entries)
        self.server.routes[listing] = "".join(json.dumps(entry) + "\n" for entry in amended)

    def _gem(self, name, version, files):
        """Build a gem with the real `gem` command, and return the routes that serve it."""
        about = f's.name = "{name}"; s.version = "{version}"; s.summary = "A gem"; s.authors = ["Ada"]'
        spec = f'Gem::Specification.new {{ |s| {about}; s.files = Dir["**/*"] - ["own.gemspec"] }}'
        with tempfile.TemporaryDirectory() as folder:
            for path, content in (files | {"own.gemspec": spec}).items():
                Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, path).write_bytes(content.encode() if isinstance(content, str) else content)
            _output("gem", "build", "own.gemspec", "--output", "own.gem", cwd=folder)
            gem = Path(folder, "own.gem").read_bytes()
            marshalled = _output("ruby", "-rrubygems/package", "-e", _RUBY_MARSHAL, "own.gem", cwd=folder)
        self._gems += [name, version]
        listing, empty = (gzip.compress(_output("ruby", "-e", _RUBY_LISTING, *gems)) for gems in (self._gems, []))
        return {
            "/gems/specs.4.8.gz": listing,
            "/gems/latest_specs.4.8.gz": listing,
            "/gems/prerelease_specs.4.8.gz": empty,
            f"/gems/quick/Marshal.4.8/{name}-{version}.gemspec.rz": marshalled,
            f"/gems/gems/{name}-{version}.gem": gem,
        }

    def _composer(self, name, version, files):
        """Add a release to Composer's list, and return the route that serves its archive."""
        route, manifest = f"/composer/{name}-{version}.zip", {"name": name, "version": version}
        releases = self.server.routes["/composer/packages.json"]["packages"].setdefault(name, {})
        commit = "47" + hashlib.sha1(route.encode()).hexdigest()[2:]  # It starts like a version number.
        releases[version] = manifest | {"dist": {"type": "zip", "url": self.server.url + route, "reference": commit}}
        files = {"composer.json": json.dumps(manifest)} | files
        return {route: zipped({f"release/{path}": text for path, text in files.items()})}

    def _maven(self, name, version, files):
        """Return the routes that serve a Maven release's POM and sources."""
        group, artifact = name.split(":")
        folder, jar = f"/maven/{group.replace('.', '/')}/{artifact}", zipped(files)
        listing = self.server.routes.get(f"{folder}/maven-metadata.xml", "<metadata><versions></versions></metadata>")
        return {
            f"{folder}/maven-metadata.xml": listing.replace("</versions>", f"<version>{version}</version></versions>"),
            f"{folder}/{version}/{artifact}-{version}.pom": f"<project><version>{version}</version></project>",
            f"{folder}/{version}/{artifact}-{version}-sources.jar": jar,
            f"{folder}/{version}/{artifact}-{version}-sources.jar.sha1": hashlib.sha1(jar).hexdigest(),
        }

    def publish_unlisted_in_maven(self, name, version, files):
        """Publish as a caching mirror does whose list is stale: the files are there, but no list has them."""
        routes = self._maven(name, version, files)
        self.server.routes |= {path: body for path, body in routes.items() if not path.endswith("maven-metadata.xml")}

    def _nuget(self, name, version, files):
        """Return the routes that serve a release of a NuGet package.

        A source spells names and versions in lower case, with three numbers unless a fourth is not 0.
        """
        release, hyphen, label = version.lower().partition("+")[0].partition("-")
        parts = [str(int(part)) for part in [*release.split("."), "0", "0", "0"][:4]]
        listed = ".".join(parts[:3] if parts[3] == "0" else parts) + hyphen + label
        folder = f"/nuget/flat/{name.lower()}"
        versions = self.server.routes.get(f"{folder}/index.json", {"versions": []})["versions"]
        about = f"<package><metadata><id>{name}</id><version>{version}</version></metadata></package>"
        return {
            f"{folder}/index.json": {"versions": [*versions, listed]},
            f"{folder}/{listed}/{name.lower()}.{listed}.nupkg": zipped({f"{name}.nuspec": about} | files),
        }


def _output(*command, cwd=None):
    """Run a command, and return its output as bytes."""
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True).stdout
