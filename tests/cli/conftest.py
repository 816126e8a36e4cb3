import csv
import json
import sys
from dataclasses import dataclass

import pytest

from eigenwatch.cli import main
from eigenwatch.demo.plant import TAGS
from tests.harness import table


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def text(self):
        """What a command that succeeded printed."""
        assert (self.status, self.err) == (0, "")
        return self.out

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def error(self):
        """The one line of a command that failed."""
        assert (self.status, self.out) == (1, "")
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def eigenwatch(server, monkeypatch, capsys, tmp_path):
    """Runs the command against the shared service, in an empty folder; in this process, to be quick."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EIGENWATCH_URL", server.url)
    for name in ("EIGENWATCH_TOKEN", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["eigenwatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Result(ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def csv_file(tmp_path):
    """Writes reactor rows, one second apart, as a CSV file."""

    def write(values, tags=tuple(TAGS)):
        matrix, path = table(values), tmp_path / "samples.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = ([time, *row] for time, row in zip(matrix["timestamps"], matrix["rows"], strict=True))
            csv.writer(file).writerows([["timestamp", *tags], *rows])
        return path

    return write
