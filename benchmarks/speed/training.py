"""Training through HTTP, from the first byte sent to the card; its peak memory; and accepting an alarm."""

import argparse
import importlib
import io
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl

from benchmarks.speed import servers
from benchmarks.speed.plant import readings, table_body, tag_names
from benchmarks.speed.timing import heading, processor_time, row, show
from eigenwatch.monitoring.sources.upload import Upload
from eigenwatch.monitoring.training.learning import InheritedOptions, Training
from eigenwatch.monitoring.training.preparation import RowFilter
from eigenwatch_models import METHODS, Options
from tests.harness import ok


def messy(csv):
    """As a German historian saves it, with a status text now and then."""
    text = csv.decode().replace(",", ";").replace(".", ",").replace("\n", "\r\n").replace(",77;", "?;")
    text = re.sub(r"(\d{4})-(\d\d)-(\d\d)T(.{8})Z", r"\3.\2.\1 \4", re.sub(r"\d+\?", "I/O Timeout", text))
    return f"Anlage Süd\r\n\r\n{text}".encode("cp1252")


def workbook(values):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in [tag_names(values.shape[1]), *values.tolist()]:
        sheet.append(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()


def labelled(values, classes=10):
    """Runs of 500 rows, in each of which one tag is off."""
    label = np.arange(len(values)) // 500 % classes
    values = values.copy()
    values[np.arange(len(values)), label] += 5
    return table_body("csv", np.column_stack([values.round(2), label])), tag_names(values.shape[1] + 1)[-1]


def _peak_growth(file):
    importlib.import_module("eigenwatch.monitoring.preload")

    def kibibytes(field):
        return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    before = kibibytes("VmRSS")
    training = Training(Upload(file.read_bytes(), "text/csv"), Options(), (), RowFilter(), InheritedOptions())
    training(lambda *_: None)
    return 1024 * (kibibytes("VmHWM") - before)


def peak_bytes(body):
    """What a fresh process grows by while it takes the body in and trains on it, as the service's does."""
    with (
        servers.scratch_folder() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        (folder / "body").write_bytes(body)
        return pool.submit(_peak_growth, folder / "body").result()


def acceptance(server, rows, tags):
    """Of a step on a plant that wanders, for which a detector is fitted to the recent rows."""
    values = readings(2 * rows, tags) + np.random.default_rng(0).normal(0, 0.1, (2 * rows, tags)).cumsum(
        axis=0
    )
    values[-300:, 0] += 40
    unit = server.unit()
    unit.train(table_body("arrow", values[:rows], first=-rows))
    ok(unit.post("samples", table_body("arrow", values[rows:])))
    alarm = next(each for each in unit.alarms() if (each["kind"], each["state"]) == ("process", "active"))
    return processor_time(lambda: ok(server.http.post(f"/v1/alarms/{alarm['id']}/accept")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    values = readings(rows, 50)
    csv = table_body("csv", values)
    with servers.eigenwatch() as server:
        unit = server.unit()
        unit.train(table_body("csv", values[:1000]))  # starts the process that training runs are forked from

        def train(body, resource="models", **options):
            return processor_time(lambda: ok(unit.post(resource, body, **options), 201))

        heading("`auto` from CSV", "processor time", "peak memory ÷ matrix")
        for table in (values, readings(10 * rows, 50), readings(rows // 10, 500)):
            body = table_body("csv", table)
            row("{:,} × {}".format(*table.shape), show(train(body)), f"{peak_bytes(body) / table.nbytes:.1f}")

        heading(f"{rows:,} × 50", "processor time")
        gappy = np.where(np.random.default_rng(0).random(values.shape) < 0.05, np.nan, values)
        row("`auto`, 5% of the cells missing", show(train(table_body("csv", gappy))))
        row("`auto`, messy CSV", show(train(messy(csv))))
        row("`auto`, xlsx of a tenth of the rows", show(train(workbook(values[: rows // 10]))))
        for method in [method for method in METHODS if method != "auto"]:
            outputs = {"outputs": tag_names(3)} if method in ("pls", "cca") else {}
            row(f"`{method}`", show(train(csv, method=method, **outputs)))
        body, label = labelled(values)
        for method in ("auto", "fda", "kernel_fda"):
            row(
                f"classifier `{method}`, 10 classes",
                show(train(body, "classifiers", method=method, label=label)),
            )

        heading("accepting an alarm, after training on", "processor time")
        for shape in ((rows // 50, 20), (rows // 5, 50), (rows // 25, 300)):
            row("{:,} × {}".format(*shape), show(acceptance(server, *shape)))


if __name__ == "__main__":
    main()
