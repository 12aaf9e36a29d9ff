"""Finds out what a project is made of: its dependencies, stack, commands and constraints (things that a plan must keep
working).

`profiling` reads all of that into a `Profile`, which is cached. `facts` picks the part that is relevant to one request.
The parsers for manifests and lock files are in `ecosystems`.
"""
