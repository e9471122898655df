"""Tests of what a generator is likely to say next, and of its replies."""
