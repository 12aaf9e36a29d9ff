"""Answer a question about the code: find a name, list matches, sample a convention, or follow calls."""
