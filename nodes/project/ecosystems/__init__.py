"""Parsers for manifests and lock files, with one module for each ecosystem.

`python`, `javascript`, `go`, `cargo`, `bundler`, `maven`, `composer` and `nuget` each end with an `EcosystemParsers`,
which maps file name patterns to the functions that parse those files. `inventory` runs them all, and is the entry
point. `model` has the types that parsers return, `files` reads files for them, `locks` finds each dependency's locked
version, `privacy` tells which package names may be private, and `providers` maps an import to its dependency.

To add a lock file format:

1. In its ecosystem's module, write a function `(files: ProjectFiles, path: str) -> LockFile`.
2. Add it to `locks` in that module's `EcosystemParsers`, under the file's name. A manifest format goes in `manifests`.
3. Remove the file's name from `_UNSUPPORTED_FILES` in `inventory`, if it is there.

To add an ecosystem:

1. Add its name to `Ecosystem` in `configs/options.py`, and its languages to `configs/data/stack/ecosystems.txt`.
2. Write a module here that ends with an `EcosystemParsers`, and add that to `ECOSYSTEM_PARSERS` in `inventory`.
   Remove its files from `_UNSUPPORTED_FILES` there.
3. In `privacy`, add its entries to `_SOURCE_FINDERS` and `_INDEX_OPTIONS_IN_SCRIPTS`.

Downloading and reading an ecosystem's releases is the job of `nodes.packages`.
"""
