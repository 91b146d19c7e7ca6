"""Import the project's copy of foreproof, or else the installed one, and run a stage."""

import sys
from importlib.util import find_spec
from pathlib import Path


def launch(stage: str) -> None:
    # The scripts in this directory, such as forecast.py, must not shadow the module of a user's model.
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parent]
    # Under --temp and --queue, an editable install would import the workspace's code and not this copy's.
    if Path("src/foreproof").is_dir():
        sys.path.insert(0, str(Path("src").absolute()))
    if not (find_spec("foreproof") and find_spec("hydra")):
        print(f"{sys.executable} cannot import foreproof. Activate its environment.", file=sys.stderr)
        sys.exit(2)
    from foreproof.pipeline.under_dvc import main

    main(stage)
