"""Which files a request will change, and what the repository already has for it."""
