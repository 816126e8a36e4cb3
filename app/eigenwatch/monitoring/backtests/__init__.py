"""Trying a monitor's models on a table or on its history, apart from live scoring."""
