"""Replaying a history's commits as requests, to measure the ranking."""
