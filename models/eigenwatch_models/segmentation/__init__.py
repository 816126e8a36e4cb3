"""Finds the training rows that are not normal operation: shutdowns and upsets."""
