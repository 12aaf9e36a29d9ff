"""Sources on the web: pages and documentation sites (`fetch`), search (`search`) and vulnerabilities (`advisories`).

To add a search provider, add an entry to `configs/data/search_providers.yaml`, whose header explains the fields.
`search.SearchClient` calls every provider from its entry. The advice in `nodes/research/assignment.py` lists the
providers' variables, so add the new one there.
"""
