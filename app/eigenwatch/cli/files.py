"""Files in and out. Tables go to the service as they are, since it alone knows how to read them."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

from eigenwatch.cli.terminal import OnProgress
from eigenwatch.client import Json, TableFile
from eigenwatch.domain.errors import InvalidError, UnsupportedFormatError
from eigenwatch.escaping import as_text

_CONTENT_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/csv",
    ".txt": "text/csv",
    ".lvm": "text/csv",
    ".json": "application/json",
    ".jsonl": "application/json",
    ".ndjson": "application/json",
    ".lp": "text/plain",
    ".gz": "application/gzip",
    ".xls": "application/vnd.ms-excel",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".parquet": "application/vnd.apache.parquet",
    ".arrow": "application/vnd.apache.arrow.stream",
}
_CHUNK_BYTES = 2**20


def upload(path: Path, on_progress: OnProgress) -> TableFile:
    """The file as a request body, read piece by piece while it is sent."""
    size = path.stat().st_size
    if not path.is_file():
        raise InvalidError(f"{path} is not a file.")
    if path.suffix.lower() not in _CONTENT_TYPES:
        raise UnsupportedFormatError(
            f"Cannot tell the format of {path}: its name must end in one of {', '.join(_CONTENT_TYPES)}."
        )

    def chunks() -> Iterator[bytes]:
        with path.open("rb") as file:
            # Never past the size announced, though a logger may still be appending.
            for sent in range(0, size, _CHUNK_BYTES):
                on_progress("uploading", sent / size)
                yield file.read(min(_CHUNK_BYTES, size - sent))
        on_progress("waiting for the service", None)

    return TableFile(chunks(), size, _CONTENT_TYPES[path.suffix.lower()])


def check_output(path: Path, source: Path) -> None:
    """Refuse a place where scores cannot, or must not, be written."""
    if path.exists() and path.samefile(source):
        raise InvalidError(f"--output would overwrite the samples in {source}; choose another file.")
    writable = os.access(path if path.exists() else path.parent, os.W_OK)
    if path.is_dir() or not path.parent.is_dir() or not writable:
        raise InvalidError(f"Cannot write {path}: --output must be a file in a folder you can write to.")


def write_scores(scores: Json, path: Path) -> None:
    """One line per row. It holds no text of the user's, so a spreadsheet finds no formula in it."""
    columns = {"timestamp": scores["timestamps"]}
    for name, values in scores["statistics"].items():
        columns[name] = values
        columns[f"{name}_limit"] = [scores["limits"][name]] * len(values)
    for name in ("exceeded", "in_alarm"):
        columns[name] = [None if verdict is None else int(verdict) for verdict in scores[name]]
    _write_columns(columns, path)


def write_verdicts(verdicts: Json, path: Path) -> None:
    """One line per row of a classified table."""
    columns = {"timestamp": verdicts["timestamps"]} if verdicts["timestamps"] else {}
    columns["label"] = [as_text(label) for label in verdicts["labels"]]
    columns["confidence"] = verdicts["confidence"]
    columns["known"] = [int(known) for known in verdicts["known"]]
    _write_columns(columns, path)


def _write_columns(columns: Json, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*columns.values(), strict=True))
