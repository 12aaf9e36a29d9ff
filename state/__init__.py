"""The typed values that the steps of a run pass to each other, and the stores that keep them on disk."""
