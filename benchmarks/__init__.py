"""Timings and accuracy figures, each beside its peers. See `python -m benchmarks --help`."""
