"""Keeps models fit: trains candidates from stored history, compares them and offers them."""
