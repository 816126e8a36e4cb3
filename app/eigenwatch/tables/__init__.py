"""Bytes in, Table out."""
