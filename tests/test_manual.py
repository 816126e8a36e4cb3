"""The manual's commands work, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eigenwatch.demo.plant import FAULTS
from tests.harness import Server

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def follow(page, folder, before=""):
    """Run a page's shell blocks against a new service, but for `make`; return what they print."""
    for program in ("bash", "curl", "jq"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    script = "\n".join([before, *(block for block in blocks if not block.startswith("make "))])
    with Server(f"sqlite:///{folder}/eigenwatch.db", folder) as server:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        strict = 'set -euo pipefail; curl() { command curl --fail-with-body --noproxy "*" "$@"; echo; }\n'
        ended = subprocess.run(
            ["bash", "-c", strict + script.replace("http://127.0.0.1:8000", server.url)],
            cwd=folder,
            env=os.environ | {"PATH": path, "EIGENWATCH_URL": server.url},
            capture_output=True,
            text=True,
        )
    assert ended.returncode == 0, ended.stdout[-2000:] + ended.stderr
    return ended.stdout


def test_the_readmes_three_calls_end_in_an_alarm_with_the_right_culprit(tmp_path):
    printed = follow("README.md", tmp_path, before="eigenwatch examples")
    alarm = json.loads(printed.splitlines()[-1])["items"][0]
    assert alarm["state"] == "active"
    assert alarm["contributions"][0]["tag"] in FAULTS["fouling"].culprits


def test_the_tutorial_names_the_fault_and_ends_on_a_new_model(tmp_path):
    printed = follow("docs/tutorial.md", tmp_path)
    assert '"fault": "fouling"' in printed
    assert '"acknowledged": true' in printed
    assert re.findall(r'"(\w+)": null', printed) == ["reason"]  # so no other field that it asks for is gone
    assert "is accepted and cleared" in printed
    assert printed.split()[-1] == "3"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_api_page_has_every_call(server):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    for path in server.get("/openapi.json")["paths"]:
        assert f"/{path.rsplit('/', 1)[1]}`" in page, path
