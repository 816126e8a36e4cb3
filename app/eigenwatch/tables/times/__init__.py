"""Time stamps, however they are spelt, to instants in UTC."""
