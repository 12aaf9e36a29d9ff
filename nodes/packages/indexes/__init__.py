"""The package indexes that the user's pip and npm are set to."""
