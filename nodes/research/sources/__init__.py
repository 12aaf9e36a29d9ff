"""Places outside the repository that yield passages."""
