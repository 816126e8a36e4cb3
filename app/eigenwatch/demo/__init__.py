"""A simulated plant, and a guided run of the service on it."""
