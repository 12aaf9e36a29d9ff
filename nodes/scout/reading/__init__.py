"""Close reading: in what order, within what budget, and what is kept of it."""
