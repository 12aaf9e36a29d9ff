"""Research outside the repository: whether to do it, on which topics (questions), and in which sources.

`decision` decides whether, `topics` makes the questions, `assignment` gives each to an agent, and `researcher`
searches. The sources are in `web`, `tools` and `nodes.packages`, and `outside` opens those of `web` and `tools`.

To add a web search provider, add an entry to `configs/data/search_providers.yaml`: it needs no code. To add another
kind of source, implement `nodes.passages.source.Source` and open it in `outside.py`.
"""
