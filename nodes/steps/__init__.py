"""The graph's nodes, one a module: each takes the state and returns an update.

`context` and `services` hold what the nodes share.
"""
