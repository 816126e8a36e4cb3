"""What a cell says: a number, a status, a state or a quality."""
