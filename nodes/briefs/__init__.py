"""Assembling a brief from a run's findings, putting them into English, and rendering each output format."""
