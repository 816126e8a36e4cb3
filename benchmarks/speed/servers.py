"""Starts and stops the servers that are compared."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np

from benchmarks.speed.plant import table_body
from tests.harness import Server, empty_database, eventually, free_port, ok

ROOT = Path(__file__).parents[2]
MLSERVER = Path(os.environ.get("MLSERVER_VENV", ROOT / ".venv-mlserver"))


@contextmanager
def scratch_folder():
    """Beside the checkout's files, since a temporary folder in memory would make syncing free."""
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=ROOT) as folder:
        yield Path(folder)


@contextmanager
def eigenwatch(database="sqlite", workers=1):
    with (
        scratch_folder() as folder,
        empty_database(database, folder) as url,
        Server(url, folder, workers) as server,
    ):
        yield server


def model_file(server, method, normal):
    unit = server.unit()
    unit.train(table_body("arrow", normal, first=-len(normal)), method=method)
    return server.http.get(f"{unit.path}/models/1/export").content


def monitors(server, file, count):
    units = [server.unit() for _ in range(count)]
    for unit in units:
        ok(unit.post("models/import", file), 201)
    return units


@contextmanager
def mlserver(normal):
    """Its port and process. One process, as fast as its settings allow."""
    if not (MLSERVER / "bin/mlserver").exists():
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, MLSERVER], check=True)
        subprocess.run([*uv, "pip", "install", "--python", MLSERVER, "mlserver==1.7.1"], check=True)
    ports = {f"{kind}_port": free_port() for kind in ("http", "grpc", "metrics")}
    files = {
        "settings.json": {"host": "127.0.0.1", "debug": False, "parallel_workers": 0, **ports},
        "model-settings.json": {
            "name": "pca",
            "implementation": "benchmarks.speed.rivals.mlserver_model.PcaModel",
        },
    }
    port = ports["http_port"]

    def ready():
        assert process.poll() is None, (folder / "log").read_text()
        try:
            return httpx.get(f"http://127.0.0.1:{port}/v2/models/pca/ready", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with scratch_folder() as folder, (folder / "log").open("w") as log:
        np.save(folder / "normal.npy", normal)
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content))
        environment = os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
        command = [MLSERVER / "bin/mlserver", "start", "."]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            eventually(ready, 120)
            yield SimpleNamespace(port=port, process=process)
        finally:
            process.terminate()
            process.wait()
