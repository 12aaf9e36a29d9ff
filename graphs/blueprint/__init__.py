"""The research graph, and the ways to run it: the command line, the Python API, MCP and hosted servers."""
