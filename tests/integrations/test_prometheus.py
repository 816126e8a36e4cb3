"""The files in deploy/, run by the programs they are for."""

import json
import shutil
import subprocess
from pathlib import Path
from string import Template

import httpx
import pytest
import yaml

from eigenwatch.demo.plant import TAGS
from tests.harness import eventually, free_port, ok, program, table, timeline
from tests.integrations.mosquitto import PATIENCE

DEPLOY = Path(__file__).parents[2] / "deploy"


def run(name, *arguments):
    result = subprocess.run([program(name), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def test_the_rules_pass_their_timelines():
    assert "SUCCESS" in run("promtool", "test", "rules", Path(__file__).with_name("rule_timelines.yml"))


@pytest.mark.parametrize(
    ("priority", "receiver"), [("high", "operators"), ("medium", "operators"), ("low", "engineers")]
)
def test_alertmanager_routes_by_priority(priority, receiver):
    config = f"--config.file={DEPLOY / 'alertmanager.yml'}"

    assert run("amtool", "config", "routes", "test", config, f"priority={priority}") == receiver


@pytest.fixture
def start(tmp_path):
    """Starts Prometheus or Alertmanager on loopback; returns a client of it."""
    started = []

    def start(name, *options):
        address = f"127.0.0.1:{free_port()}"
        with (log := tmp_path / f"{name}.log").open("w") as output:
            command = [program(name), f"--web.listen-address={address}", *options]
            started.append(process := subprocess.Popen(command, cwd=tmp_path, stderr=output))
        http = httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=PATIENCE)

        def ready():
            assert process.poll() is None, log.read_text()
            try:
                return http.get("/-/ready").is_success
            except httpx.TransportError:
                return False

        eventually(ready, PATIENCE)
        return http

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def alertmanager(start):
    config = f"--config.file={DEPLOY / 'alertmanager.yml'}"
    return start("prometheus-alertmanager", config, "--cluster.listen-address=", "--storage.path=alerts")


@pytest.mark.parametrize("cause", ["EigenwatchMqttDisconnected", "EigenwatchCannotStore"])
def test_feeds_that_die_of_one_cause_notify_once(alertmanager, cause):
    def fire(*alerts):
        alertmanager.post("/api/v2/alerts", json=[{"labels": labels} for labels in alerts]).raise_for_status()

    def notifications():
        groups = ok(alertmanager.get("/api/v2/alerts/groups", params={"inhibited": "false"}))
        return [(group["labels"]["alertname"], len(group["alerts"])) for group in groups]

    fire(*({"alertname": "EigenwatchFeedDead", "monitor": name, "priority": "medium"} for name in "abc"))
    eventually(lambda: notifications() == [("EigenwatchFeedDead", 3)])
    fire({"alertname": cause, "priority": "high"})
    eventually(lambda: notifications() == [(cause, 1)])


def test_grafana_allows_for_a_scrape_a_minute():
    (source,) = yaml.safe_load((DEPLOY / "grafana/datasources.yml").read_text())["datasources"]

    assert int(source["jsonData"]["timeInterval"].removesuffix("s")) >= 60


@pytest.fixture
def prometheus(start, site, alertmanager, tmp_path):
    """With the shipped configuration, but for addresses and pace. The service poses as two replicas."""
    token = ok(site.http.post("/v1/tokens", json={"name": "prometheus", "role": "read"}), 201)["token"]
    (tmp_path / "token").write_text(token)
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "2s", "evaluation_interval": "1s"}
    config["alerting"]["alertmanagers"][0]["static_configs"] = [
        {"targets": [alertmanager.base_url.netloc.decode()]}
    ]
    (job,) = config["scrape_configs"]
    job["authorization"]["credentials_file"] = "token"
    job["static_configs"] = [
        {"targets": [f"127.0.0.1:{site.port}"], "labels": {"instance": name}} for name in ("a", "b")
    ]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    shutil.copy(DEPLOY / "rules.yml", tmp_path)
    return start("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=series")


def queries(node):
    """Every PromQL expression in a dashboard."""
    if isinstance(node, dict):
        yield from [node["expr"]] if "expr" in node else queries(list(node.values()))
    elif isinstance(node, list):
        for child in node:
            yield from queries(child)


@pytest.mark.slow
def test_a_fault_reaches_alertmanager_and_every_dashboard_has_data(site, prometheus, alertmanager):
    lasting, brief, shelved = units = [site.trained(name) for name in ("lasting", "brief", "shelved")]
    for unit in (lasting, shelved):
        unit.send(table(timeline("..xxxxx")))
    shelf = {"seconds": 3600, "reason": "repair"}
    ok(site.http.post(f"/v1/alarms/{shelved.alarms()[0]['id']}/shelve", json=shelf))
    brief.send(table(timeline("x" * 5 + "." * 10)))  # raised and cleared in one commit
    site.drifting("drifting")

    def query(expression):
        found = ok(prometheus.get("/api/v1/query", params={"query": expression}))["data"]["result"]
        return [series for series in found if series["value"][1] != "NaN"]

    def only_the_unshelved_fire():
        alerts = {alert["labels"].get("monitor"): alert for alert in ok(alertmanager.get("/api/v2/alerts"))}
        return {unit.name for unit in units} & set(alerts) == {"lasting", "brief"} and alerts

    alerts = eventually(only_the_unshelved_fire, PATIENCE)
    for name in ("lasting", "brief"):
        assert alerts[name]["labels"]["alertname"] == "EigenwatchProcessAlarm"
        assert alerts[name]["annotations"]["tags"].split(", ")[0] == next(iter(TAGS))
        assert alerts[name]["receivers"] == [{"name": "operators"}]
    eventually(lambda: query('ALERTS{alertname="EigenwatchDriftAlarm", priority="low"}'), PATIENCE)

    variables = {"monitor": "lasting", "statistic": "spe", "__rate_interval": "5m", "__interval": "15s"}
    dashboards = [json.loads(path.read_text()) for path in DEPLOY.glob("grafana/dashboards/*.json")]
    empty = {
        Template(one).substitute(variables, monitor="drifting" if "eigenwatch_drift" in one else "lasting")
        for one in queries(dashboards)
    }
    assert len(empty) > 30

    def all_have_data():
        lasting.send(table(timeline("..xxxxx")))  # rates need traffic
        empty.difference_update([expression for expression in empty if query(expression)])
        return not empty

    try:
        eventually(all_have_data, PATIENCE)
    finally:
        print("queries without data:", empty)

    for variable in (one for dashboard in dashboards for one in dashboard["templating"]["list"]):
        call = Template(variable["query"]).substitute(variables)
        selector, label = call.removeprefix("label_values(").removesuffix(")").rsplit(", ", 1)
        assert variables[variable["name"]] in {series["metric"][label] for series in query(selector)}
