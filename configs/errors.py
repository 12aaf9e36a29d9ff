"""Failures that the user can fix, and that are therefore shown as one line with no traceback."""


class BlueprintError(RuntimeError):  # LangGraph's server hides the message of a bare Exception.
    """The run could not be done. The message names the cause."""

    exit_code = 1


class InputError(BlueprintError):
    """A request, flag or path that Blueprint cannot work with."""

    exit_code = 2


class Advice(str):
    """A note on an exception that tells the user what to do. The command line prints it, unlike a library's notes."""
