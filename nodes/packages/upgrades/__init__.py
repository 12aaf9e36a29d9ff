"""What an upgrade of a package, or of Python, does to the project."""
