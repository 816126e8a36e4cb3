"""The service's TOML file. Its strings may hold secrets, so a refusal names a place and quotes no value."""

import os
import re
import tomllib
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, ConfigDict, PlainValidator, ValidationError

from eigenwatch.connectors.source import Source, declared
from eigenwatch.domain.errors import InvalidError
from eigenwatch.monitoring.sources.states import OWN_SOURCES
from eigenwatch.notifications.routes import Name, Route

Place = tuple[str | int, ...]  # the keys and positions that lead to a value

_VARIABLE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_]\w*)})?")
_PLAINLY = {
    "extra_forbidden": "there is no such key; check its spelling",
    "missing": "this key is required",
    "string_pattern_mismatch": "a name is up to 50 letters, digits, dashes and underscores",
    "list_type": 'write a list, such as ["a", "b"]',
    "dict_type": "write a table, in which each entry has a name",
    "model_type": "write a table, in which each entry has a name",
    "too_short": "it must not be empty",
}


def _not_reserved(name: str) -> str:
    if name in OWN_SOURCES:
        raise ValueError("choose another name, since `source` has a meaning for this one in training")
    return name


class Configuration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    routes: dict[Name, Route] = {}
    sources: dict[
        Annotated[Name, AfterValidator(_not_reserved)], Annotated[Source, PlainValidator(declared)]
    ] = {}


def load_configuration(path: Path | None) -> Configuration:
    if path is None:
        return Configuration()
    try:
        return Configuration.model_validate(_filled(tomllib.loads(path.read_text(encoding="utf-8-sig")), ()))
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeDecodeError:
        cause = "save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        cause = f"it is not TOML: {error}"
    except InvalidError as error:
        cause = str(error)
    except ValidationError as error:
        cause = "; ".join(
            _at(fault["loc"], _PLAINLY.get(fault["type"], fault["msg"].removeprefix("Value error, ")))
            for fault in error.errors()
        )
    raise InvalidError(f"The configuration {path} cannot be used: {cause}.")


def _filled(value: Any, place: Place) -> Any:
    """With each `${NAME}` in a string replaced by that environment variable."""
    match value:
        case dict():
            return {key: _filled(entry, (*place, key)) for key, entry in value.items()}
        case list():
            return [_filled(entry, (*place, at)) for at, entry in enumerate(value)]
        case str():
            return _VARIABLE.sub(partial(_variable, place), value)
    return value


def _variable(place: Place, found: re.Match[str]) -> str:
    if found[0] == "$${":
        return "${"
    if not found[1]:
        raise InvalidError(_at(place, "write a variable as ${NAME}, or $${ for these characters themselves"))
    if not (text := os.environ.get(found[1])):
        raise InvalidError(_at(place, f"set the environment variable {found[1]}"))
    # An @ or a / in a password would otherwise send the rest of it to another host.
    before, after = found.string[: found.start()], found.string[found.end() :]
    is_password = before.endswith(":") and after.startswith("@")
    is_option = before.endswith("=") and "?" in before
    return quote(text, safe="") if "://" in before and (is_password or is_option) else text


def _at(place: Place, cause: str) -> str:
    """A key that is no plain name is not quoted, since it may be a misplaced URL."""
    steps = (
        f", entry {step + 1}" if isinstance(step, int) else f".{step if _is_plain(step) else '…'}"
        for step in place
        if step != "[key]"
    )
    return f"at {''.join(steps).removeprefix('.')}, {cause[0].lower()}{cause[1:]}"


def _is_plain(key: str) -> bool:
    return re.fullmatch(r"[\w -]{1,60}", key) is not None
