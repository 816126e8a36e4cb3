"""Which known fault is behind an alarm, and which tags tell the faults apart."""
