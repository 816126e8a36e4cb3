"""A historian in a SQL database."""
