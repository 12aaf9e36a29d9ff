"""Following an import to its declaration in a release."""
