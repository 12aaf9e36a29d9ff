"""The named signals by which files are ranked. Each gives a number for a path, and none reads a file.

A signal's name is its key in the weights file. The constants in a formula only shape its values, mostly to about 0 to
1. After changing a name or a constant, fit the weights again.
"""
