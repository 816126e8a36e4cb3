"""Schemathesis sends what the OpenAPI document allows, and what it forbids, to a service in use.

FUZZ_EXAMPLES=100 makes it a long run, with every boundary value too; FUZZ_SEED picks other requests.
"""

import os
import subprocess
import sys

import numpy as np
import pytest

from tests.diagnosis.test_service import learn
from tests.harness import Server, table
from tests.production.helpers import upsets

EXAMPLES = os.environ.get("FUZZ_EXAMPLES")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"

# Most requests should reach a real monitor, model and alarm rather than a 404.
CONFIGURATION = """
[dictionaries]
monitors.values = ["reactor"]
ones.values = [1]
tags.values = ["PI-111"]

[parameters]
"path.name" = { dictionary = "monitors", probability = 0.9 }
"path.version" = { dictionary = "ones", probability = 0.8 }
"path.id" = { dictionary = "ones", probability = 0.8 }
"query.tag" = { dictionary = "tags", probability = 0.8 }
"query.wait" = 0
"""


@pytest.mark.slow
def test_no_request_gets_a_server_error_or_a_reply_off_its_schema(database_url, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)

    def fuzz(*options):
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options]
        command += [f"--checks={CHECKS}", f"--seed={os.environ.get('FUZZ_SEED', 1)}", "--no-shrink"]
        command += ["--phases=examples,fuzzing" + (",coverage" if EXAMPLES else ""), "--continue-on-failure"]
        command += [f"--max-examples={EXAMPLES or 3}", "--suppress-health-check=all", "--request-timeout=120"]
        environment = os.environ | {"NO_PROXY": "127.0.0.1"}
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        print(run.stdout, run.stderr)
        assert run.returncode == 0, server.log.read_text()[-5000:]

    with Server(database_url, tmp_path) as server:
        unit = server.trained("reactor")
        learn(unit, method="fda")
        unit.send(table(np.concatenate(upsets(seed=2, count=3))[:-60]))
        assert [alarm["state"] for alarm in unit.alarms()][-2:] == ["cleared", "active"]
        fuzz("--exclude-method=DELETE")
        for route in (
            "/v1/alarms/{id}",
            "/v1/monitors/{name}/scores",
            "/v1/monitors/{name}/models/{version}",
        ):
            assert server.metric("eigenwatch_request_duration_seconds_count", route=route, status="200")
        if EXAMPLES:
            fuzz("--include-method=DELETE")
