"""Reading a repository for a request."""
