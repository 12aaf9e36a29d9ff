"""Parsers for manifests and lock files, with one module for each ecosystem.

`python`, `javascript`, `go`, `cargo`, `bundler`, `maven`, `composer` and `nuget` each end with an `EcosystemParsers`,
which maps file name patterns to the functions that parse those files. `inventory` runs them all, and is the entry
point. `model` has the types that parsers return, `files` reads files for them, `locks` finds each dependency's locked
version, `privacy` tells which package names may be private, and `providers` maps an import to its dependency.

docs/architecture.md says how to add a lock file format or an ecosystem.
Downloading and reading an ecosystem's releases is the job of `nodes.packages`.
"""
