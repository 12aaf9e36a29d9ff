"""Architecture and conventions, counted over the files that were read."""
