"""Finding, loading and running a model: what every stage does before its own work begins."""
