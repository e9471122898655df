"""One module per experiment: `python -m benchmarks.quality.NAME` prints its tables."""
