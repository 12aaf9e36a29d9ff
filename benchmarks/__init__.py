"""Measuring the scout's quality and speed, and fitting its weights. See docs/figures.md."""
