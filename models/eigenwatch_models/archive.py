"""The model file: a zip of `model.json` and float64 `.npy` arrays. Reading one never runs code."""

import io
import json
import zipfile
from typing import TYPE_CHECKING, Any

import numpy as np

from .arrays import Floats
from .curved import CurvedDetector
from .detector import Detector
from .errors import ModelError
from .features import Features, Kernel, Quadratic
from .gaussian import Gaussian
from .kernel_map import KernelMap
from .methods import METHODS
from .options import MAX_LAGS, MAX_WIDTH, Options
from .outputs import Predictor
from .scaling import MAX_DEVIATION, Scaler
from .smoothing import Smoother
from .structure import Structure

if TYPE_CHECKING:
    from .model import Model

FORMAT = 1
MANIFEST = "model.json"
MAX_UNPACKED_BYTES = 256 * 2**20  # the widest model takes about 150 MB
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_STATISTICS = 8
SMOOTHER_ARRAYS = ("start", "ceiling", "cap")
# Bounds on what training can produce, within which no score overflows.
MAX_UNIT, MAX_WEIGHT = 1e150, 1e12


class _NewerFormatError(ModelError):
    """The one refusal that exporting the file again does not cure."""


def pack(model: "Model") -> bytes:
    manifest = {"format": FORMAT, "card": model.card, "metadata": model.metadata}
    manifest |= {"window_lags": model.lags, "details": model.layout.details}
    try:
        text = json.dumps(manifest, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ModelError(f"The model's metadata must be plain JSON: {error}.") from error
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as file:
        # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
        file.writestr(zipfile.ZipInfo(MANIFEST), text)
        for name, array in _arrays(model).items():
            with file.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(array, dtype="<f8"), allow_pickle=False)
    return buffer.getvalue()


def _arrays(model: "Model") -> dict[str, Floats]:
    detector = model.detector
    arrays = {"mean": model.scaler.mean, "scale": model.scaler.scale, "loadings": model.layout.loadings}
    arrays["covariance"] = detector.gaussian.covariance
    arrays |= {f"weights_{name}": weights for name, weights in detector.weights.items()}
    if model.smoother:
        arrays |= {f"smoother_{name}": getattr(model.smoother, name) for name in SMOOTHER_ARRAYS}
    if model.predictor:
        arrays |= {
            "output_coefficients": model.predictor.coefficients,
            "output_offset": model.predictor.offset,
        }
    if isinstance(detector, CurvedDetector):
        features = detector.features
        arrays |= {"anchors": detector.anchors, "feature_mean": features.mean}
        if isinstance(features, Quadratic):
            arrays["quadratic_reduction"] = features.reduction
        else:
            arrays |= {"kernel_basis": features.map.basis, "kernel_projection": features.map.projection}
            arrays["kernel_gamma"] = np.array([features.map.gamma])
    return arrays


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
    _require(isinstance(manifest["details"], dict), "bad details")
    lags = manifest["window_lags"]
    _require(type(lags) is int and lags - manifest["card"]["lags"] in (0, 1), "bad lags")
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
    kinds = {"method": str, "rows": int, "dropped_tags": dict, "warnings": list, "outputs": list}
    _require(all(isinstance(card[key], kind) for key, kind in kinds.items()), "bad card")
    _require(card["method"] in METHODS, "unknown method")
    _require(all(isinstance(tag, str) for tag in card["outputs"]), "bad outputs")
    resting = card.get("rest_at_zero", [])
    _require(isinstance(resting, list) and all(tag in tags for tag in resting), "bad rest_at_zero")


def _read_fields(file: zipfile.ZipFile, manifest: dict[str, Any]) -> dict[str, Any]:
    card = manifest["card"]
    tags, limits, half_life = card["tags"], card["limits"], card["smoothing"]
    width, fitted_width = (len(tags) * (lags + 1) for lags in (manifest["window_lags"], card["lags"]))

    mean, scale = (_read_array(file, name, (len(tags),), MAX_UNIT) for name in ("mean", "scale"))
    _require(width <= MAX_WIDTH, "too many columns")
    _require(bool(np.all(scale > 0)), "bad scales")
    covariance = _read_array(file, "covariance", (width, width), MAX_WEIGHT)
    _require(np.allclose(covariance, covariance.T), "the covariance is not symmetric")
    np.linalg.cholesky(covariance - np.eye(width) / MAX_WEIGHT)  # refuses one that cannot be inverted
    features, size = _read_features(file, fitted_width)
    height = size * (1 + (width > fitted_width)) if features else width
    weights = {name: _read_array(file, f"weights_{name}", (height, None), MAX_WEIGHT) for name in limits}
    _require(weights["t2"].shape[1] == card["components"], "t2 does not have the card's components")
    shared = (weights, Gaussian(covariance), card["alpha"], half_life)
    detector = Detector(*shared)
    if features:
        anchors = _read_array(file, "anchors", (None, width), MAX_DEVIATION)
        _require(len(anchors) > 0, "no anchors")
        detector = CurvedDetector(*shared, features, anchors)
    predictor = None
    if METHODS[card["method"]].outputs == "predicted":
        count = len(card["outputs"])
        coefficients = _read_array(file, "output_coefficients", (width, count), MAX_UNIT)
        predictor = Predictor(coefficients, _read_array(file, "output_offset", (count,), MAX_UNIT))
    loadings = _read_array(file, "loadings", (fitted_width, card["components"]), 1.0)
    smoother = None
    if half_life:
        start, ceiling, cap = (
            _read_array(file, f"smoother_{name}", (len(limits),), MAX_WEIGHT) for name in SMOOTHER_ARRAYS
        )
        _require(bool(np.all((start >= 0) & (ceiling > 0) & (cap > 0))), "bad smoother")
        smoother = Smoother(half_life, start, ceiling, cap)
    return {
        "tags": tuple(tags),
        "limits": dict(limits),
        "card": card,
        "scaler": Scaler(mean, scale),
        "detector": detector,
        "predictor": predictor,
        "layout": Structure(loadings, manifest["details"]),
        "smoother": smoother,
        "metadata": manifest["metadata"],
    }


def _read_features(file: zipfile.ZipFile, width: int) -> tuple[Features | None, int]:
    """The feature step, if there is one, and how many features a window of `width` cells gives."""
    if "quadratic_reduction.npy" in file.namelist():
        reduction = _read_array(file, "quadratic_reduction", (width, None), MAX_WEIGHT)
        size = width + reduction.shape[1] * (reduction.shape[1] + 1) // 2
        return Quadratic(reduction, _read_array(file, "feature_mean", (size,), MAX_WEIGHT)), size
    if "kernel_basis.npy" in file.namelist():
        basis = _read_array(file, "kernel_basis", (None, width), MAX_DEVIATION)
        projection = _read_array(file, "kernel_projection", (len(basis), len(basis)), MAX_WEIGHT)
        gamma = float(_read_array(file, "kernel_gamma", (1,), MAX_WEIGHT)[0])
        _require(gamma > 0 and len(basis) > 0, "bad kernel")
        mean = _read_array(file, "feature_mean", (len(basis),), 1.0)
        return Kernel(KernelMap(basis, gamma, projection), mean), len(basis) + 1
    return None, width


def _read_array(file: zipfile.ZipFile, name: str, shape: tuple[int | None, ...], bound: float) -> Floats:
    """The header is checked first, so that it cannot ask for memory. None in `shape` is any sane length."""
    with file.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        found, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
        fits = len(found) == len(shape) and all(
            0 <= length <= MAX_WIDTH if wanted is None else length == wanted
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
