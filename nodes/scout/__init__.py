"""The scout, which reads a repository for a request with no model and no network. Start at `survey.py`."""
