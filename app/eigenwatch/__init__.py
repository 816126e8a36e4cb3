"""Eigenwatch: a process-monitoring service."""
