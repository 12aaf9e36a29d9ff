"""Manifests and lock files, one module per ecosystem."""
