"""Each way to install, tried outside the checkout. These fetch every dependency, so they are not part of
`make test`; `make test-install` runs them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from eigenwatch.demo.plant import FAULTS, TAGS, Reactor
from eigenwatch_models.methods import METHODS
from tests.demo.running import PATIENCE, running_demo
from tests.harness import Server, eventually, free_port, ok, table, timeline

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """The last commit, not the files as they are now."""
    return f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_demo(source, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    run(programs / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", source(tmp_path))

    with running_demo([programs / "eigenwatch", "demo", "--port", str(free_port())], tmp_path) as demo:
        assert demo.first_culprit() in FAULTS["fouling"].culprits
        assert demo.stop() == 0


def test_the_service_works_on_the_lowest_versions_that_it_declares(tmp_path):
    python = tmp_path / "venv/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    lowest = ("--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml", "--extra", "mqtt")
    run(find_uv_bin(), "pip", "install", "--python", python, *lowest)
    run(find_uv_bin(), "pip", "install", "--python", python, "--no-deps", wheel(tmp_path))

    server = Server(f"sqlite:///{tmp_path}/plant.db", tmp_path)
    server.command[0] = python
    with server:
        unit = server.trained()
        assert unit.send(table(timeline("..xxxxx")))["alarms"]
        for path in ("/", "/docs", "/openapi.json", "/metrics", "/v1/alarms", f"{unit.path}/samples"):
            server.http.get(path, follow_redirects=True).raise_for_status()
        for method in METHODS:
            outputs = {"outputs": next(iter(TAGS))} if method in ("pls", "cca") else {}
            ok(unit.post("models", table(Reactor(seed=1).run(500)), method=method, **outputs), 201)
    assert all(json.loads(line)["level"] == "INFO" for line in server.log.read_text().splitlines())


def test_the_steps_of_the_dockerfile_give_a_service_that_passes_its_health_check(tmp_path):
    """With no container engine: the image's paths are moved into a folder, and its port to loopback."""
    port = str(free_port())
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    text = re.sub(r"/src|/opt|/data", lambda path: f"{tmp_path}{path[0]}", text)
    text = text.replace('"0.0.0.0"', f'"127.0.0.1", "--port", "{port}"').replace(":8000", f":{port}")
    _, build, image = (re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE) for stage in text.split("FROM "))
    for keyword, argument in build:
        replay(keyword, argument, tmp_path / "src")

    image = dict(image)
    data = Path(image["WORKDIR"])
    data.mkdir()
    container = {"cwd": data, "env": {"PATH": f"{tmp_path}/opt/eigenwatch/bin"}}
    check = json.loads(image["HEALTHCHECK"].partition("CMD")[2])

    def is_healthy():
        return subprocess.run(check, capture_output=True, **container).returncode == 0

    assert not is_healthy()
    with subprocess.Popen(json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"]), **container) as service:
        try:
            eventually(is_healthy, PATIENCE)
        finally:
            service.terminate()
    assert (data / "eigenwatch.db").exists()


def replay(keyword, argument, workdir):
    match keyword, argument.split():
        case "WORKDIR", _:
            workdir.mkdir()
        case "COPY", [*sources, target]:
            for source in sources:
                assert f"!{source}" in (ROOT / ".dockerignore").read_text().split()
                copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
                copy(ROOT / source, workdir / target)
        case "RUN", _:
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
            run("sh", "-c", argument, cwd=workdir, env=os.environ | {"PATH": path})
        case _:
            pytest.fail(f"cannot replay {keyword}")
