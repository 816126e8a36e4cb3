import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from benchmarks.crashes import Collector, stored
from eigenwatch.domain.errors import EigenwatchError
from eigenwatch.storage.admin.backup import back_up
from eigenwatch.storage.database import Database
from tests.harness import Server, eventually, table


def test_a_backup_under_load_is_of_one_moment_and_the_stream_goes_on_from_it(server, tmp_path):
    collector, stop = Collector(server.trained(lags=2, smoothing=3), timed=True, seed=2), threading.Event()
    copy = tmp_path / "copy.db"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(collector.run, stop)
        try:
            acknowledged = eventually(lambda: len(collector.t2))
            environment = os.environ | {"EIGENWATCH_DATABASE_URL": server.database_url}
            subprocess.run([sys.executable, "-m", "eigenwatch", "backup", copy], env=environment, check=True)
            backed_up = len(collector.batches)
            eventually(lambda: len(collector.batches) > backed_up + 1)
        finally:
            stop.set()
        running.result()
    assert list(tmp_path.iterdir()) == [copy]
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    sent = np.concatenate(collector.batches)
    with Server(f"sqlite:///{copy}", tmp_path) as restored:
        unit = restored.unit(collector.unit.name)
        kept = unit.get()["samples"]
        assert acknowledged <= kept < len(sent)
        assert unit.send(table(sent[kept:], start=kept))["counts"]["accepted"] == len(sent) - kept
        (rows, t2, alarms), (_, _, original_alarms) = stored(unit), stored(collector.unit)
    assert rows == sent.tolist()
    np.testing.assert_allclose(t2, np.array(collector.t2, float), rtol=1e-9)
    assert alarms == original_alarms != []


@pytest.mark.parametrize(
    ("url", "target", "cause"),
    [
        ("postgresql://watch@127.0.0.1/plant", "new.db", "pg_dump"),
        ("sqlite:///absent.db", "new.db", "no database"),
        ("sqlite:///live.db", "live.db", "exists already"),
        ("sqlite:///live.db", "absent/new.db", "failed"),
    ],
)
def test_a_backup_that_cannot_be_made_says_why_and_leaves_nothing(url, target, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "live.db").touch()
    with pytest.raises(EigenwatchError, match=cause):
        back_up(Database(url), tmp_path / target)
    assert [path.name for path in tmp_path.iterdir()] == ["live.db"]
