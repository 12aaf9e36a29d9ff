"""The `packages` source: what a library says at the version that the project locks."""
