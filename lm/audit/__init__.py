"""Measures a model's bias and utility. `registry` lists the tests; each is one module."""
