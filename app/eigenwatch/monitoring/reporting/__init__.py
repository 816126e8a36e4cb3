"""The fleet report: how all the monitors fared over a period, and which need attention now."""
