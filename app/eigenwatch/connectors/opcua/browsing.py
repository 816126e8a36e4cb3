"""What lies below a node of the server."""

from collections.abc import Sequence
from typing import NamedTuple

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds

from eigenwatch.connectors.opcua import nodes, session
from eigenwatch.connectors.opcua.access import Access
from eigenwatch.domain.errors import InvalidError

_SERVERS_OWN = ("Server", "Aliases")  # thousands of nodes, and none of the plant's


class Entry(NamedTuple):
    path: tuple[str, ...]  # the names that lead to it from where the browsing began
    node: str
    value: ua.DataValue | None  # None for a folder or another object
    has_history: bool

    @property
    def is_number(self) -> bool:
        return self.value is not None and nodes.may_be_number(self.value)


async def browse(access: Access, start: str, depth: int) -> list[Entry]:
    """Each node once, under its shortest path. `start` is a path of names such as Plant/Reactor."""
    async with session.connect(access) as client:
        return sorted(await _walk(client, start, depth), key=lambda entry: entry.path)


async def _walk(client: Client, start: str, depth: int) -> list[Entry]:
    namespaces = await client.get_namespace_array()
    root = await _find(client, [name for name in start.split("/") if name])
    entries: list[Entry] = []
    paths: dict[ua.NodeId, tuple[str, ...]] = dict.fromkeys([root, *map(nodes.standard, _SERVERS_OWN)], ())
    parents = [root]
    for _ in range(depth):
        level = []
        for parent in parents:
            for node, name in (await _children(client, parent)).items():
                if node not in paths:
                    paths[node] = (*paths[parent], name)
                    level.append(node)
        values = await session.read(client, level, AttributeIds.Value)
        rights = await session.read(client, level, AttributeIds.UserAccessLevel)
        found = [
            Entry(
                paths[node],
                nodes.node_name(node, namespaces),
                None if right.to_python() is None else value,  # only a variable has an access level
                nodes.has_history(right),
            )
            for node, value, right in zip(level, values, rights, strict=True)
        ]
        entries += found
        # Below a number lie only its range and unit, but a structure has members.
        parents = [node for node, entry in zip(level, found, strict=True) if not entry.is_number]
    return entries


async def _find(client: Client, path: Sequence[str]) -> ua.NodeId:
    node = nodes.standard("ObjectsFolder")
    for step in path:
        children = {name: child for child, name in (await _children(client, node)).items()}
        if step not in children:
            some = ", ".join(sorted(children)[:20]) or "nothing"
            raise InvalidError(f"The server has no {step!r} at that place, where it has: {some}.")
        node = children[step]
    return node


async def _children(client: Client, parent: ua.NodeId) -> dict[ua.NodeId, str]:
    references = await client.get_node(parent).get_children_descriptions()
    return {
        ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex): child.BrowseName.Name or ""
        for child in references
        if child.NodeClass in (ua.NodeClass.Object, ua.NodeClass.Variable)
    }
