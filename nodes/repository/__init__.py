"""Safe access to a repository's files and history, and the search index that is built from them."""
