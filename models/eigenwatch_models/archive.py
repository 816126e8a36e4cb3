"""The model file: a zip of `model.json` and float64 `.npy` arrays. Reading one never runs code."""

import io
import json
import zipfile
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Floats
from .detector import Detector
from .errors import ModelError
from .gaussian import Gaussian
from .options import MAX_LAGS, MAX_WIDTH, Options
from .scaling import Scaler
from .smoothing import Smoother

if TYPE_CHECKING:
    from .model import Model

FORMAT = 1
MANIFEST = "model.json"
MAX_UNPACKED_BYTES = 256 * 2**20  # the widest model takes about 150 MB
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_STATISTICS = 8
# Bounds on what training can produce, within which no score overflows.
MAX_UNIT, MAX_WEIGHT = 1e150, 1e12


class _NewerFormatError(ModelError):
    """The one refusal that exporting the file again does not cure."""


def pack(model: "Model") -> bytes:
    manifest = {"format": FORMAT, "card": model.card, "metadata": model.metadata}
    try:
        text = json.dumps(manifest, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ModelError(f"The model's metadata must be plain JSON: {error}.") from error
    arrays = {"mean": model.scaler.mean, "scale": model.scaler.scale}
    arrays["covariance"] = model.detector.gaussian.covariance
    arrays |= {f"weights_{name}": weights for name, weights in model.detector.weights.items()}
    if model.smoother:
        arrays |= {"smoother_start": model.smoother.start, "smoother_ceiling": model.smoother.ceiling}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
        file.writestr(zipfile.ZipInfo(MANIFEST), text)
        for name, array in arrays.items():
            with file.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(array, dtype="<f8"), allow_pickle=False)
    return buffer.getvalue()


def unpack(data: bytes) -> dict[str, Any]:
    """The fields of a `Model`, each checked."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as file:
            return _read_fields(file, _read_manifest(file))
    except _NewerFormatError:
        raise
    except Exception as error:  # zip, zlib, JSON and NumPy each fail in their own ways on damaged bytes
        raise ModelError(f"This is not a sound Eigenwatch model file ({error}); export it again.") from error


def _read_manifest(file: zipfile.ZipFile) -> dict[str, Any]:
    members = file.infolist()
    _require(sum(member.file_size for member in members) <= MAX_UNPACKED_BYTES, "too large when unpacked")
    _require(file.getinfo(MANIFEST).file_size <= MAX_MANIFEST_BYTES, f"{MANIFEST} is too large")
    plain = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    _require(all(member.compress_type in plain for member in members), "unknown compression")
    with file.open(MANIFEST) as member:
        manifest: dict[str, Any] = json.loads(member.read(MAX_MANIFEST_BYTES))
    if manifest["format"] > FORMAT:
        raise _NewerFormatError(
            f"The model file has format {manifest['format']}, newer than the {FORMAT} that this version "
            "reads; upgrade Eigenwatch."
        )
    _require(manifest["format"] == FORMAT, "unknown format")
    json.dumps(manifest, allow_nan=False)  # refuses NaN and infinity wherever they are
    _check_card(manifest["card"])
    _require(isinstance(manifest["metadata"], dict), "bad metadata")
    return manifest


def _check_card(card: dict[str, Any]) -> None:
    Options(
        card["method"], card["components"], card["alpha"], card["limit_kind"], smoothing=card["smoothing"]
    )
    tags, limits, lags = card["tags"], card["limits"], card["lags"]
    _require(isinstance(tags, list) and all(isinstance(tag, str) for tag in tags), "bad tags")
    _require(len(set(tags)) == len(tags), "repeated tags")
    _require(type(lags) is int and 0 <= lags <= MAX_LAGS, "bad lags")
    _require(0 < len(tags) * (lags + 1) <= MAX_WIDTH, "bad number of tags")
    _require(list(limits)[:2] == ["t2", "spe"] and len(limits) <= MAX_STATISTICS, "bad statistics")
    _require(all(isinstance(limit, float) and limit > 0 for limit in limits.values()), "bad limits")
    kinds = {"method": str, "rows": int, "dropped_tags": dict, "warnings": list}
    _require(all(isinstance(card[key], kind) for key, kind in kinds.items()), "bad card")


def _read_fields(file: zipfile.ZipFile, manifest: dict[str, Any]) -> dict[str, Any]:
    card = manifest["card"]
    tags, limits, half_life = card["tags"], card["limits"], card["smoothing"]
    width = len(tags) * (card["lags"] + 1)

    mean, scale = (_read_array(file, name, (len(tags),), MAX_UNIT) for name in ("mean", "scale"))
    _require(bool(np.all(scale > 0)), "bad scales")
    covariance = _read_array(file, "covariance", (width, width), MAX_WEIGHT)
    _require(np.allclose(covariance, covariance.T), "the covariance is not symmetric")
    np.linalg.cholesky(covariance - np.eye(width) / MAX_WEIGHT)  # refuses one that cannot be inverted
    weights = {name: _read_array(file, f"weights_{name}", (width, None), MAX_WEIGHT) for name in limits}
    _require(weights["t2"].size > 0, "t2 has no weights")
    smoother = None
    if half_life:
        names = ("smoother_start", "smoother_ceiling")
        start, ceiling = (_read_array(file, name, (len(limits),), MAX_UNIT) for name in names)
        _require(bool(np.all((start >= 0) & (start <= ceiling))), "bad smoother")
        smoother = Smoother(half_life, start, ceiling)
    return {
        "tags": tuple(tags),
        "limits": dict(limits),
        "card": card,
        "scaler": Scaler(mean, scale),
        "detector": Detector(weights, Gaussian(covariance), card["alpha"], half_life),
        "smoother": smoother,
        "metadata": manifest["metadata"],
    }


def _read_array(file: zipfile.ZipFile, name: str, shape: tuple[int | None, ...], bound: float) -> Floats:
    """The header is checked first, so that it cannot ask for memory. None in `shape` is any sane length."""
    with file.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        found, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
        fits = len(found) == len(shape) and all(
            0 <= length <= MAX_WIDTH and wanted in (length, None)
            for length, wanted in zip(found, shape, strict=True)
        )
        _require(fits and dtype == np.dtype("<f8"), f"{name} has the wrong shape or type")
        # Asking for one byte more reaches the member's end, where its checksum is verified.
        flat = np.frombuffer(member.read(8 * int(np.prod(found)) + 1), dtype="<f8")
    _require(bool(np.all(np.abs(flat) <= bound)), f"{name} has impossible values")
    return np.array(flat.reshape(found, order="F" if fortran_order else "C"), dtype=np.float64)


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)
