"""The exceptions that stand for what the user can fix."""


class InputError(ValueError):
    """Says what is wrong and what to do. The command line prints it without a traceback."""


class UnfinishedError(InputError):
    """The work stopped for a cause outside its inputs, so what it has done is kept for the next attempt."""
