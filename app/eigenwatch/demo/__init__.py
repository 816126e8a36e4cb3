"""A simulated plant, and a tour of the service that runs on it."""
