"""The files of models and classifiers: a zip of one JSON text and float64 arrays. Reading runs no code."""

import io
import json
import math
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from .arrays import Floats
from .errors import ModelError
from .options import MAX_WIDTH

T = TypeVar("T")

MAX_UNPACKED_BYTES = 256 * 2**20  # the widest model takes about 150 MB
MAX_MANIFEST_BYTES = 16 * 2**20
# Bounds on what training can produce, within which no score overflows.
MAX_UNIT, MAX_WEIGHT = 1e150, 1e12


class FileKind(NamedTuple):
    noun: str
    manifest: str  # the member that holds the JSON: as text, or in a `.npy` as an array of bytes
    remedy: str
    format: int  # the one that is written; every earlier one is read too


MODEL_FILE = FileKind("model", "model.json", "export it again", 2)
CLASSIFIER_FILE = FileKind("classifier", "manifest.npy", "train it again", 1)


class Archive(NamedTuple):
    """The contents of a file whose names begin with `prefix`."""

    file: zipfile.ZipFile
    manifest: dict[str, Any]
    prefix: str = ""

    def under(self, prefix: str) -> Self:
        return self._replace(prefix=self.prefix + prefix)

    def json(self, name: str, kind: type) -> Any:
        require(type(value := self.manifest[self.prefix + name]) is kind, f"bad {name}")
        return value

    def has_array(self, name: str) -> bool:
        return f"{self.prefix}{name}.npy" in self.file.namelist()

    def array(self, name: str, shape: tuple[int | None, ...] | None, bound: float = MAX_WEIGHT) -> Floats:
        """The header is checked first, so that it cannot ask for memory. None is any sane length or shape."""
        with self.file.open(f"{self.prefix}{name}.npy") as member:
            np.lib.format.read_magic(member)
            found, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
            shape = (None,) * len(found) if shape is None else shape
            fits = len(found) == len(shape) and all(
                0 <= length <= MAX_WIDTH if wanted is None else length == wanted
                for length, wanted in zip(found, shape, strict=True)
            )
            require(fits and dtype == np.dtype("<f8"), f"{name} has the wrong shape or type")
            # Asking for one byte more reaches the member's end, where its checksum is verified.
            flat = np.frombuffer(member.read(8 * math.prod(found) + 1), dtype="<f8")
        require(np.all(np.abs(flat) <= bound), f"{name} has impossible values")
        return np.array(flat.reshape(found, order="F" if fortran_order else "C"), dtype=np.float64)


def pack(kind: FileKind, contents: dict[str, Any]) -> bytes:
    """Each of the `contents` is an array or plain JSON. The same contents always give the same bytes."""
    arrays = {name: value for name, value in contents.items() if isinstance(value, np.ndarray)}
    manifest = {"format": kind.format} | {
        name: value for name, value in contents.items() if name not in arrays
    }
    try:
        text = json.dumps(manifest, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise ModelError(f"The {kind.noun}'s metadata must be plain JSON: {error}.") from error
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        with file.open(zipfile.ZipInfo(kind.manifest), "w") as member:  # a bare ZipInfo has a fixed date
            if kind.manifest.endswith(".npy"):
                np.save(member, np.frombuffer(text, np.uint8))
            else:
                member.write(text)
        for name, array in arrays.items():
            with file.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(array, dtype="<f8"), allow_pickle=False)
    return buffer.getvalue()


def unpack(kind: FileKind, data: bytes, build: Callable[[Archive], T]) -> T:
    """Whatever `build` raises means that the file is damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as file:
            manifest = _read_manifest(file, kind.manifest)
            if manifest["format"] <= kind.format:
                require(manifest["format"] in range(1, kind.format + 1), "unknown format")
                return build(Archive(file, manifest))
    except Exception as error:  # zip, zlib, JSON and NumPy each fail in their own ways on damaged bytes
        raise ModelError(
            f"This is not a sound Eigenwatch {kind.noun} file ({error}); {kind.remedy}."
        ) from error
    raise ModelError(
        f"The {kind.noun} file has format {manifest['format']}, newer than the {kind.format} that this "
        "version reads; upgrade Eigenwatch."
    )


def _read_manifest(file: zipfile.ZipFile, name: str) -> Any:
    members, plain = file.infolist(), (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    require(sum(member.file_size for member in members) <= MAX_UNPACKED_BYTES, "too large when unpacked")
    require(file.getinfo(name).file_size <= MAX_MANIFEST_BYTES, f"{name} is too large")
    require(all(member.compress_type in plain for member in members), "unknown compression")
    with file.open(name) as member:
        if name.endswith(".npy"):
            np.lib.format.read_magic(member)
            np.lib.format.read_array_header_1_0(member)
        manifest = json.loads(member.read(MAX_MANIFEST_BYTES))
    json.dumps(manifest, allow_nan=False)  # refuses NaN and infinity wherever they are
    return manifest


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
