"""Rank the files that a request will change, and find its precedents: earlier commits that made a similar change."""
