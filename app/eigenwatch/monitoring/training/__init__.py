"""From a table to a stored model, in a process of its own."""
