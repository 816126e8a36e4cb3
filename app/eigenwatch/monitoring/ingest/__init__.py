"""From the bytes of a batch to its commit."""
