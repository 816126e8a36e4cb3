"""Makes detectors: from a table, by accepting a state, or from a file."""
