"""Pages, documentation sites, search providers and advisories."""
