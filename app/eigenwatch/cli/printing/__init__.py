"""The service's replies, printed for people."""
