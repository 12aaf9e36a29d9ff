import json
import os
import socket
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from configs.errors import InputError
from graphs.blueprint.cli.flags import PLACE, SOURCES, with_flags
from graphs.blueprint.cli.streams import options_from, tell

ADDRESS = "127.0.0.1"
ENVIRONMENT = {
    "CORS_ALLOW_ORIGINS": "https://smith.langchain.com,https://eu.smith.langchain.com",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}
_CONFIG = {
    "dependencies": ["."],
    "graphs": {"blueprint": "graphs.blueprint.hosted.studio:graph"},
    "http": {"app": "graphs.blueprint.hosted.studio_app:app"},
}


@click.command("studio")
@click.option("--port", type=click.IntRange(1, 65535), default=2024, show_default=True, help="The port on 127.0.0.1.")
@click.option("--no-browser", is_flag=True, help="Print Studio's address instead of opening it.")
@with_flags(*PLACE, *SOURCES)
def command(port: int, no_browser: bool, **flags: Any) -> None:
    """Serve the graph on this machine, and open it in LangGraph Studio. The options become each run's defaults.

    \b
    Examples:
      blueprint studio
      blueprint studio --repo ../shop --port 2030 --no-browser
    """
    from configs.hosting import OPTIONS_VARIABLE
    from nodes.repository.repository import find_root
    from nodes.scout.intake import anchored

    if not (find_spec("langgraph_cli") and find_spec("langgraph_api")):
        raise InputError("Studio needs the `studio` extra; in Blueprint's folder: pip install '.[studio]'")
    options = anchored(options_from(flags))
    root = find_root(Path(options.repo or "."))
    _check_free(port)
    quiet = {} if flags["debug"] else {"LOG_LEVEL": "WARNING"}
    environment = os.environ | ENVIRONMENT | quiet | {OPTIONS_VARIABLE: options.model_dump_json(exclude_defaults=True)}
    tell(f"Studio: https://smith.langchain.com/studio/?baseUrl=http://{ADDRESS}:{port}")
    tell(f"Runs read {root} unless they name another repository. Ctrl-C stops the server.")
    os.chdir(_own_folder(port))
    arguments = ["dev", "--host", ADDRESS, "--port", str(port), "--no-reload", "--n-jobs-per-worker", "4"]
    arguments += ["--no-browser"] if no_browser else []
    os.execve(sys.executable, [sys.executable, "-P", "-m", "langgraph_cli", *arguments], environment)


def _check_free(port: int) -> None:
    """Left to itself, the server would move to another port."""
    try:
        socket.create_server((ADDRESS, port)).close()
    except OSError as error:
        raise InputError(
            f"port {port} cannot be used ({os.strerror(error.errno or 0)}); choose one with --port"
        ) from error


def _own_folder(port: int) -> Path:
    """The server unpickles files from its working directory, so that must never be a repository."""
    from configs.user_files import user_state_folder
    from state.stores.files import write_atomically

    folder = user_state_folder() / "studio" / str(port)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(folder / "langgraph.json", json.dumps(_CONFIG, indent=2) + "\n")
    return folder
