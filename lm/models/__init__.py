"""Finding, loading and running a model and what is attached to it."""
