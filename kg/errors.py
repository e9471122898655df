"""The one exception that stands for a mistake the user can fix."""


class InputError(ValueError):
    """Says what is wrong and what to do. The command line prints it without a traceback."""
