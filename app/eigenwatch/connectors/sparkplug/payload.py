"""Sparkplug B's payload: the fields that a monitor needs, and a metric's value as a number."""

import math
from typing import Any, TypeAlias

from google.protobuf import message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from eigenwatch.connectors.values import as_number
from eigenwatch.domain import clock
from eigenwatch.domain.errors import InvalidError

# Their classes are made at run time.
Payload: TypeAlias = Any
Metric: TypeAlias = Any

MILLISECOND = clock.SECOND // 1000  # the unit of its timestamps
BOOLEAN, TEMPLATE = 11, 19  # data types
GOOD = 192  # as a metric's Quality; 0 is bad and 500 is stale
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by data type: Int8 to Int64

# Field → its number and type; a list stands for a repeated field. Protobuf skips those that are left out.
# Text is taken as bytes, so that one name in a wrong encoding does not spoil a payload.
_MESSAGES: dict[str, dict[str, tuple[int, str | list[str]]]] = {
    "Payload": {"timestamp": (1, "uint64"), "metrics": (2, ["Metric"]), "seq": (3, "uint64")},
    "Metric": {
        "name": (1, "bytes"),
        "alias": (2, "uint64"),
        "timestamp": (3, "uint64"),
        "datatype": (4, "uint32"),
        "is_historical": (5, "bool"),
        "is_null": (7, "bool"),
        "properties": (9, "Properties"),
        "int_value": (10, "uint32"),
        "long_value": (11, "uint64"),
        "float_value": (12, "float"),
        "double_value": (13, "double"),
        "boolean_value": (14, "bool"),
        "string_value": (15, "bytes"),
        "template_value": (18, "Template"),
    },
    "Properties": {"keys": (1, ["bytes"]), "values": (2, ["Property"])},
    "Property": {"int_value": (3, "uint32"), "long_value": (4, "uint64")},
    "Template": {"metrics": (2, ["Metric"]), "is_definition": (5, "bool")},
}


def _payload_class() -> Any:
    file = FileDescriptorProto(name="sparkplug_b", syntax="proto2")
    for title, fields in _MESSAGES.items():
        message = file.message_type.add(name=title)
        for name, (number, kind) in fields.items():
            field = message.field.add(name=name, number=number, label=FieldDescriptorProto.LABEL_OPTIONAL)
            if isinstance(kind, list):
                field.label, kind = FieldDescriptorProto.LABEL_REPEATED, kind[0]
            if kind in _MESSAGES:
                field.type, field.type_name = FieldDescriptorProto.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
            if name.endswith("_value"):
                field.oneof_index = 0
        if any(name.endswith("_value") for name in fields):
            message.oneof_decl.add(name="value")
    pool = DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Payload"))


_Payload = _payload_class()


def decode(body: bytes) -> Payload:
    try:
        return _Payload.FromString(body)
    except DecodeError:
        raise InvalidError(f"It is no Sparkplug B payload. It begins {body[:40]!r}.") from None


def rebirth_request(milliseconds: int) -> bytes:
    request = _Payload(timestamp=milliseconds)
    request.metrics.add(
        name=b"Node Control/Rebirth", timestamp=milliseconds, datatype=BOOLEAN, boolean_value=True
    )
    return bytes(request.SerializeToString())


def number(metric: Metric, datatype: int) -> float:
    """NaN where the metric is null, not of good quality, or no finite number."""
    field = metric.WhichOneof("value")
    if field is None or metric.is_null or not is_good(metric):
        return math.nan
    value = getattr(metric, field)
    if (bits := _SIGNED_BITS.get(datatype)) and isinstance(value, int):
        # Two's complement in an unsigned field. Some encoders extend the sign to its width, some do not.
        half = 1 << min(bits, 32 if field == "int_value" else 64) - 1
        value = (value + half) % (2 * half) - half
    reading = as_number(value.decode(errors="replace") if isinstance(value, bytes) else value)
    return reading if math.isfinite(reading) else math.nan


def is_good(metric: Metric) -> bool:
    if not metric.HasField("properties"):
        return True
    properties = zip(metric.properties.keys, metric.properties.values, strict=False)
    return all(GOOD in (code.int_value, code.long_value) for key, code in properties if key == b"Quality")
