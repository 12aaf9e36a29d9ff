"""The map of a change: what to copy, every place where it stands, what to create, and what a diff lacks."""
