"""The names of nodes, and their values as readings."""

import math
import re
from collections.abc import Sequence

from asyncua import ua
from asyncua.ua.object_ids import ObjectIds

from eigenwatch.domain import clock
from eigenwatch.tables.cells.quality_codes import UA_GOOD, is_good_code


def standard(name: str) -> ua.NodeId:
    """A node that every server has."""
    return ua.NodeId(getattr(ObjectIds, name))


def parse(name: str) -> tuple[str | None, ua.NodeId]:
    """The namespace's URI, if any, and the node: from `ns=2;s=Flow` or `nsu=urn:plant;s=Flow`."""
    found = re.fullmatch(r"nsu=([^;]*);(.*)", name, re.DOTALL)
    return (found[1], ua.NodeId.from_string(found[2])) if found else (None, ua.NodeId.from_string(name))


def node_id(name: str, namespaces: Sequence[str]) -> ua.NodeId | None:
    """None if the server has no such namespace."""
    uri, node = parse(name)
    if uri is None:
        return node
    indices = (index for index, known in enumerate(namespaces) if _escaped(known) == uri)
    return next((ua.NodeId(node.Identifier, ua.Int16(index)) for index in indices), None)


def node_name(node: ua.NodeId, namespaces: Sequence[str]) -> str:
    """With the namespace's URI, since its number may change when the server restarts."""
    identifier = ua.NodeId(node.Identifier, NodeIdType=node.NodeIdType).to_string()
    return (
        f"nsu={_escaped(namespaces[node.NamespaceIndex])};{identifier}" if node.NamespaceIndex else identifier
    )


def has_history(access_level: ua.DataValue) -> bool:
    return ua.AccessLevel.HistoryRead in ua.AccessLevel.parse_bitfield(access_level.to_python() or 0)


def may_be_number(value: ua.DataValue) -> bool:
    """A bad value is usually empty, and then has no type to go by."""
    return isinstance(value.to_python(), int | float | None)


def number(value: ua.DataValue) -> float:
    """NaN unless it is one finite number or truth value, with a good status."""
    reading = value.to_python()
    is_good = value.StatusCode is None or is_good_code(value.StatusCode.value, UA_GOOD)
    return (
        float(reading)
        if is_good and isinstance(reading, int | float) and math.isfinite(reading)
        else math.nan
    )


def moment(value: ua.DataValue) -> int | None:
    """When it was measured, which cannot be after the server learnt of it. No time may be sent as 1601."""
    stamps = [
        stamp for stamp in (value.SourceTimestamp, value.ServerTimestamp) if stamp and stamp > clock.EPOCH
    ]
    return clock.from_datetime(min(stamps)) if stamps else None


def _escaped(uri: str) -> str:
    return uri.replace(";", "%3B")
