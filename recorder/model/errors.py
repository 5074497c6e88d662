"""Failures that a user can act on."""


class RecorderError(Exception):
    """The job could not be done. The message is one line: the cause, then the next step."""


class UsageError(RecorderError):
    """The request itself is wrong, such as two options that exclude each other."""
