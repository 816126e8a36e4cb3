"""Control limits, from the textbook or calibrated on held-out rows."""
