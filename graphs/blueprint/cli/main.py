"""The `blueprint` program: it runs the command, and turns failures into one line and an exit code."""

import os
import sys
from typing import NoReturn

from configs.errors import BlueprintError
from graphs.blueprint.cli.exiting import INTERRUPTED, explain, fail


def main() -> NoReturn:
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    if not sys.stdout and not any(argument.startswith("--out") for argument in sys.argv):
        fail("stdout is closed, so the result has nowhere to go; give --out FILE", 2)
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8", errors="replace")
    try:
        from graphs.blueprint.cli.commands import run_command

        sys.exit(run_command())
    except KeyboardInterrupt:
        fail("interrupted", INTERRUPTED)
    except BrokenPipeError:  # Whoever read the output has seen enough.
        os._exit(1)
    except BlueprintError as error:
        fail(str(error), error.exit_code, error)
    except Exception as error:
        fail(explain(error), 1, error)
