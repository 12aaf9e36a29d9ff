"""Read what the team has written down: its rules, lessons, research hooks and skills."""
