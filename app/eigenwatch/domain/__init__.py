"""The things that every part of the service speaks of. It imports nothing else of the service."""
