"""From a delivery to its commit."""
