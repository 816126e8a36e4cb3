"""Trying a monitor's models on a table or on its history. Each run has a process of its own."""
