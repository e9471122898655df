"""One module per area, each with `races(scratch)`. `python -m benchmarks.speed` runs them."""
