"""Reproduces every figure in docs/results.md."""
