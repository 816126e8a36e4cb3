import json
import os
import subprocess
from pathlib import Path

import pytest

from eigenwatch.settings import Settings
from tests.harness import program

ROOT = Path(__file__).parents[2]
SECRETS = {
    "EIGENWATCH_ADMIN_TOKEN": "a-token",
    "POSTGRES_PASSWORD": "p@ss/word",
    "GRAFANA_PASSWORD": "admin2",
}


def compose_config(*options, secrets=SECRETS):
    # An empty --env-file keeps a developer's own .env out of the test.
    command = [program("docker-compose"), "--env-file", os.devnull, "config", *options]
    return subprocess.run(command, cwd=ROOT, env=secrets, capture_output=True, text=True)


@pytest.fixture
def services():
    return json.loads(compose_config("--format", "json").stdout)["services"]


def test_the_compose_file_is_valid():
    result = compose_config("-q")

    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    result = compose_config("-q", secrets={name: SECRETS[name] for name in SECRETS if name != missing})

    assert result.returncode != 0
    assert missing in result.stderr


def test_ports_are_published_on_loopback_and_the_database_not_at_all(services):
    published = {
        (name, port.get("host_ip")) for name, service in services.items() for port in service.get("ports", [])
    }

    assert published == {
        (name, "127.0.0.1") for name in ("eigenwatch", "prometheus", "alertmanager", "grafana")
    }


@pytest.mark.parametrize(("own", "expected"), [({}, "a-token"), ({"PROMETHEUS_TOKEN": "reader"}, "reader")])
def test_prometheus_gets_its_own_token_or_else_the_admins(own, expected):
    config = json.loads(compose_config("--format", "json", secrets=SECRETS | own).stdout)
    (mount,) = config["services"]["prometheus"]["configs"]

    assert config["configs"][mount["source"]]["content"] == expected
    assert f"credentials_file: {mount['target']}" in (ROOT / "deploy/prometheus.yml").read_text()


def test_every_setting_in_the_env_file_reaches_the_service_and_no_other_secret_does(tmp_path):
    settings = {f"EIGENWATCH_{name.upper()}": f"my-{name}" for name in Settings.model_fields}
    (tmp_path / ".env").write_text(
        "".join(f"{name}={value}\n" for name, value in (SECRETS | settings).items())
    )
    command = [program("docker-compose"), "--env-file", tmp_path / ".env", "config", "--format", "json"]
    config = json.loads(subprocess.check_output(command, cwd=ROOT, env={}))

    assert config["services"]["eigenwatch"]["environment"] == settings | {"PGPASSWORD": "p@ss/word"}


def test_every_mounted_file_exists(services):
    volumes = [volume for service in services.values() for volume in service.get("volumes", [])]
    mounted = {Path(volume["source"]) for volume in volumes if volume["type"] == "bind"}

    assert mounted
    assert {path for path in mounted if not path.exists()} == set()


def test_prometheus_accepts_its_configuration():
    # Syntax only, because the token's file exists only in the container.
    command = [program("promtool"), "check", "config", "--syntax-only", ROOT / "deploy/prometheus.yml"]
    result = subprocess.run(command, capture_output=True, text=True)

    assert result.returncode == 0, result.stdout + result.stderr
