"""Clients for the Python, npm, Maven and NuGet indexes that the user's own tools are set to use."""
