"""`python -m graphs.blueprint`."""

import os
import sys

if __name__ == "__main__":
    # `python -m` puts the working directory first, where a repository's own json.py or nodes/ would shadow ours.
    install_folder = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    working_folder = os.path.realpath(os.getcwd())
    if working_folder != install_folder:
        sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry or working_folder) != working_folder]

    from graphs.blueprint.cli.main import main

    main()
