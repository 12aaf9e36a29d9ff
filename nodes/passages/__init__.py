"""Passage search, which is shared by the packages and the web pages that research reads.

It splits files into sections, ranks them for a question, and summarises the best. It also holds the `Source` interface
(`source.py`), which every research source implements.
"""
