"""Checks and timings that need a CUDA device. They use random weights, so nothing is downloaded."""
