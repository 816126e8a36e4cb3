"""An OPC UA server's nodes, for people and for the configuration."""

import re
from collections import Counter
from collections.abc import Sequence

from eigenwatch.cli.terminal import print_table
from eigenwatch.connectors.opcua.access import Access
from eigenwatch.connectors.opcua.browsing import Entry
from eigenwatch.domain.errors import InvalidError


def print_entries(entries: Sequence[Entry]) -> None:
    rows = (("/".join(e.path), e.node, *_value(e), "yes" if e.has_history else "") for e in entries)
    print_table(("Path", "Node", "Value", "Status", "History"), rows)


def print_source(name: str, access: Access, entries: Sequence[Entry]) -> None:
    """A tag is named by its path, joined by dots; namesakes are numbered."""
    if not (numbers := [entry for entry in entries if entry.is_number]):
        raise InvalidError("No variable there holds a number. Choose another path, or a greater --depth.")
    print(f'[sources.{_key(name)}]\ntype = "opcua"')
    for key, value in access.model_dump(mode="json", exclude_defaults=True).items():
        text = '"${OPCUA_PASSWORD}"' if key == "password" else "true" if value is True else _string(value)
        print(f"{key} = {text}")
    print(f"\n[sources.{_key(name)}.tags]")
    seen = Counter[str]()
    for entry in numbers:
        tag = ".".join(entry.path)
        seen[tag] += 1
        print(f"{_key(tag if seen[tag] == 1 else f'{tag} ({seen[tag]})')} = {_string(entry.node)}")


def _value(entry: Entry) -> tuple[str, str]:
    if entry.value is None:
        return "", ""
    content, status = entry.value.to_python(), entry.value.StatusCode
    return "" if content is None else str(content)[:40], status.name if status else "Good"


def _key(text: str) -> str:
    return text if re.fullmatch(r"[\w-]+", text, re.ASCII) else _quoted(text)


def _string(text: str) -> str:
    """A server's names must not call up the environment's variables."""
    return _quoted(text.replace("${", "$${"))


def _quoted(text: str) -> str:
    """In ASCII, so that the file is UTF-8 whatever the terminal's encoding."""
    escaped = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"' + re.sub(r"[^ -~]", lambda found: f"\\U{ord(found[0]):08X}", escaped) + '"'
