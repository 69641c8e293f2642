"""Timings beside the peers: `python -m tests.benchmarks`."""
