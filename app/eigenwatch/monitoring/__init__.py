"""The use cases: train, ingest, alarm, diagnose. Knows no HTTP."""
