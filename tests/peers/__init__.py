"""Peers from npm, which `make test` installs beside this file."""

from pathlib import Path

import pytest

from tests.harness import program

FOLDER = Path(__file__).parent


def node(script):
    """The command that runs a script of this folder."""
    if not (FOLDER / "node_modules").is_dir():
        pytest.skip("the npm packages of tests/peers are not installed; `make test` installs them")
    return [program("node"), str(FOLDER / script)]
