"""The one path for samples, which `advance` begins. Pure functions of a watch, a state and rows."""
