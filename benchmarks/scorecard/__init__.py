"""How well Eigenwatch does on public plant data. Run it with `python -m benchmarks.scorecard`."""
