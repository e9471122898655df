"""One module per command, each with a function of the same name: `from pipelines.run import run`."""
