"""Map a change: the existing thing to copy (a sibling), every place where it occurs, and the files to create."""
