"""The errors that users are meant to read."""


class SercueError(Exception):
    """A problem with the input or the machine, worded as one line that names the cause."""


class ClipError(SercueError):
    """A problem with one clip, which must not stop the others of its batch."""
