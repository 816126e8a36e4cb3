"""The classifier file: a NumPy `.npz` of float64 arrays and one JSON text. Reading one never runs code."""

import io
import json
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats
from ..errors import ModelError
from ..kernel_map import KernelMap
from .familiarity import Familiarity
from .fisher import Fisher
from .judge import Judge
from .network import Network
from .predictor import Predictor

T = TypeVar("T")

FORMAT = 1
PARTS = (Familiarity, Fisher, Judge, KernelMap, Network, Predictor)


def pack(classifier: object) -> bytes:
    arrays: list[Floats] = []

    def outline(value: Any) -> dict[str, Any]:
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"array": len(arrays) - 1}
        if is_dataclass(value):
            inner = {field.name: outline(getattr(value, field.name)) for field in fields(value)}
            return {"part": type(value).__name__, "fields": inner}
        return {"tuple": [outline(item) for item in value]} if isinstance(value, tuple) else {"json": value}

    manifest = json.dumps({"format": FORMAT, "classifier": outline(classifier)}, allow_nan=False)
    buffer = io.BytesIO()
    np.savez(buffer, *arrays, manifest=np.frombuffer(manifest.encode(), np.uint8), allow_pickle=False)
    return buffer.getvalue()


def unpack(data: bytes, root: type[T]) -> T:
    parts: dict[str, Any] = {part.__name__: part for part in (root, *PARTS)}

    def build(node: dict[str, Any]) -> Any:
        if "array" in node:
            return file[f"arr_{node['array']}"]
        if "part" in node:
            return parts[node["part"]](**{name: build(inner) for name, inner in node["fields"].items()})
        return tuple(build(item) for item in node["tuple"]) if "tuple" in node else node["json"]

    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            manifest = json.loads(file["manifest"].tobytes())
            if manifest["format"] == FORMAT:
                classifier: T = build(manifest["classifier"])
                return classifier
    except Exception as error:  # zip, JSON and NumPy each fail in their own ways on damaged bytes
        raise ModelError("This is not a sound Eigenwatch classifier file; train it again.") from error
    raise ModelError(
        f"The classifier file has format {manifest['format']}, and this version reads {FORMAT}; "
        "upgrade Eigenwatch."
    )
