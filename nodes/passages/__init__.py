"""Text search that repository, packages and pages share."""
