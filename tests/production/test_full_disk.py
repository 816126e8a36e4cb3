"""On a small disk that is really full, nothing reads normal, and an operator can still make room."""

import resource
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from eigenwatch.demo.plant import Reactor
from tests.harness import Server, eventually, program, table, timeline
from tests.production.helpers import linux_only, put_off

pytestmark = linux_only
SIZE = 2**23
ROWS = Reactor(seed=2).run(100)


@contextmanager
def small_disk(folder, **options):
    """A server with a file system of its own, and the path from which the test sees that."""
    (disk := folder / "disk").mkdir()
    mount = f'mount -t tmpfs -o size={SIZE} none "$0" && exec "$@"'
    alone = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    server = Server(f"sqlite:///{disk}/plant.db", folder, **options)
    server.command = [*alone, *server.command]
    with server:
        yield server, Path(f"/proc/{server.process.pid}/root{disk}")


@pytest.fixture(scope="module", params=["file system", "size limit"])
def cramped(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cramped")
    if request.param == "file system":
        with small_disk(folder) as (server, _):
            yield server
    else:
        with Server(f"sqlite:///{folder}/plant.db", folder) as server:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (SIZE, SIZE))
            yield server


def fill(unit):
    """Post until a batch is refused twice: merging small chunks may make some room in between."""
    start, refusals = 0, 0
    while refusals < 2:
        if (reply := unit.post("samples", table(ROWS, start))).is_success:
            start, refusals = start + len(ROWS), 0
        else:
            assert "full" in put_off(reply)
            refusals += 1
            time.sleep(1.5 if refusals < 2 else 0)
    return start


def assert_unwatched(unit):
    assert unit.get()["status"] == "no_data"
    assert unit.server.metric("eigenwatch_unstored", monitor=unit.name) == 1
    put_off(unit.server.http.get("/readyz"))
    (alarm,) = eventually(lambda: unit.alarms(kind="feed"))
    assert (alarm["state"], "cannot be stored" in alarm["message"]) == ("active", True)


def assert_watched_again(unit):
    unit.send(table(timeline("...")))
    assert unit.get()["status"] == "normal"
    eventually(lambda: unit.server.http.get("/readyz").is_success)
    assert [alarm["state"] for alarm in unit.alarms(kind="feed")] == ["cleared"]


@pytest.mark.slow
@pytest.mark.parametrize("remedy", ["retention", "delete"])
def test_a_disk_full_of_samples(cramped, remedy):
    big, other = cramped.trained(policy={"on_delay": 100}), cramped.trained()
    stored = fill(big)
    put_off(other.post("samples", table(timeline("..."))))
    assert_unwatched(other)
    assert big.get()["samples"] == stored > 1000

    if remedy == "delete":
        assert cramped.http.delete(big.path).status_code == 204
    else:
        big.patch(policy={"retention_days": 1})
        eventually(lambda: not big.get("samples", limit=1)["rows"])
    assert_watched_again(other)


@pytest.mark.slow
def test_a_disk_that_another_program_fills(tmp_path):
    with small_disk(tmp_path, workers=2) as (server, disk):
        unit, spare = server.trained(), server.trained()
        with pytest.raises(OSError, match="No space left"):
            (disk / "junk").write_bytes(bytes(SIZE))
        assert unit.get()["status"] == "no_data"
        eventually(lambda: unit.post("samples", table(timeline("."), -1)).status_code == 503)
        assert_unwatched(unit)
        assert server.metric("eigenwatch_refused_batches_total", status="503") == 1
        assert server.http.delete(spare.path).status_code == 204

        (disk / "junk").unlink()
        assert_watched_again(unit)
        assert (disk / "plant.db-reserve").stat().st_size > 0
