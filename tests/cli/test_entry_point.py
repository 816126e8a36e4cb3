import os
import subprocess
import sys
from importlib.metadata import version


def run(*arguments, **environment):
    return subprocess.run(
        [sys.executable, "-m", "eigenwatch", *arguments],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )


def test_help_lists_the_commands_without_loading_a_slow_library():
    result = run("--help", PYTHONPROFILEIMPORTTIME="1")

    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert all(f"  {command} " in result.stdout for command in ("demo", "serve", "train", "score", "alarms"))
    assert "typer" in loaded
    assert not loaded & {"fastapi", "httpx", "numpy", "pydantic", "rich", "sqlalchemy"}


def test_the_version_is_that_of_the_package():
    assert run("--version").stdout == f"eigenwatch {version('eigenwatch')}\n"


def test_a_service_that_cannot_start_says_why_in_one_line():
    result = run("serve", EIGENWATCH_MAX_BODY_BYTES="plenty")

    (line,) = result.stderr.splitlines()
    assert line.startswith("Error: EIGENWATCH_MAX_BODY_BYTES")
    assert result.returncode == 1
