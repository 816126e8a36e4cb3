"""Reading stored samples, and keeping them quick to read."""
