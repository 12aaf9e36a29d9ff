"""The named signals by which files are ranked. Each gives a number for a path, and none reads a file."""
