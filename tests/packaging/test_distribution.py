import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (path,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path_factory.mktemp("dist")))
    with zipfile.ZipFile(path) as archive:
        yield zipfile.Path(archive)


def files(folder):
    """The paths under a folder or an archive, less the litter of Python and the desktop."""
    for entry in folder.iterdir():
        if entry.is_file() and not entry.name.startswith("."):
            yield entry.name
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from (f"{entry.name}/{path}" for path in files(entry))


def test_the_wheel_holds_every_file_of_the_three_packages_and_no_other(wheel):
    sources = {path for root in ("app", "models", "migrations") for path in files(ROOT / root)}

    assert {path for path in files(wheel) if ".dist-info/" not in path} == sources
    assert {"eigenwatch/py.typed", "eigenwatch_models/py.typed"} <= sources


def test_the_wheel_carries_the_command_and_the_licence(wheel):
    (metadata,) = (entry for entry in wheel.iterdir() if entry.name.endswith(".dist-info"))

    assert "eigenwatch = eigenwatch.cli:main" in (metadata / "entry_points.txt").read_text()
    assert "Apache License" in (metadata / "licenses/LICENSE").read_text()


def test_every_dependency_is_pinned_to_a_version_that_the_project_allows():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pairs = (line.split("==") for line in lines if not line.startswith("#"))
    pins = {canonicalize_name(name): version for name, version in pairs}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    for needed in map(Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]):
        pin = pins.get(canonicalize_name(needed.name))
        assert pin, f"{needed} is not pinned: run `make lock`"
        assert pin in needed.specifier, f"{needed} is pinned to {pin}: run `make lock`"
