"""The error that users are meant to read."""


class SercueError(Exception):
    """A problem with the input or the machine, worded as one line that names the cause."""
