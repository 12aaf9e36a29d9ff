"""Quoting sources and verifying quotes."""
