"""Checking the work: the critic of research findings, the checklists for a request, and `blueprint check`."""
