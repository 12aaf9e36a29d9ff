"""Cutting documentation and source into sections that can be quoted."""
