"""Ending the program."""

import os
import sys
from typing import NoReturn

INTERRUPTED = 130


def explain(error: Exception) -> str:
    import errno
    import sqlite3

    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"the disk is full ({error.strerror}); free some space"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, sqlite3.OperationalError) and "disk" in str(error):
        return f"the state folder cannot be written ({error}); the disk may be full"
    return f"internal error ({type(error).__name__}: {error}); --debug shows where"


def fail(message: str, exit_code: int, error: Exception | None = None) -> NoReturn:
    from configs.errors import Advice
    from nodes.common.masking import mask
    from nodes.common.wording import one_line, printable

    if error and "--debug" in sys.argv:
        import traceback

        sys.stderr.write(printable(mask("".join(traceback.format_exception(error)))))
    notes = "".join(f". {note}" for note in getattr(error, "__notes__", []) if isinstance(note, Advice))
    sys.stderr.write(f"blueprint: {one_line(mask(message + notes))}\n")
    if exit_code == INTERRUPTED:
        leave_now(exit_code)
    sys.exit(exit_code)


def leave_now(exit_code: int) -> NoReturn:
    """Exit without freeing each object, or waiting for threads that still read; all that they write is atomic."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(exit_code)
