"""What the name of a column says about its part in the table."""

import re
from collections.abc import Mapping
from enum import Enum, auto

from eigenwatch.domain.caching import cached


class Role(Enum):
    TIME = auto()
    DATE_PART = auto()
    MILLISECONDS = auto()
    COUNTER = auto()
    TAG = auto()  # the tag's name, in the long layout
    VALUE = auto()
    QUALITY = auto()
    UNIT = auto()


DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
_TIME = "timestamp|datetime|time|date|datum|uhrzeit|zeitstempel|zeitpunkt|zeit|fecha|hora|heure|tijd|epoch"
_BESIDE_TIME = "utc|gmt|local|unix|iso|string|stamp|and|sample|event|source|elapsed|ms|us|ns|s|sec|seconds"

# Matched against a name in lower case, without spaces and punctuation.
_PATTERNS = {
    Role.TIME: f"({_BESIDE_TIME})*({_TIME})({_TIME}|{_BESIDE_TIME}|h|hours|min|minutes)*|datahora|tstamp",
    Role.DATE_PART: "|".join(DATE_PARTS),
    Role.MILLISECONDS: r"ms|msec|milli(tm|se[ck]\w*|s)",
    Role.COUNTER: r"|index|idx|id|n|no|nr|num|number|unnamed\d+|indexlevel\d+|level0|counter|seq|step"
    "|(row|line|record|sample|obs|observation|scan)(id|no|nr|num|number|index)?",
    Role.TAG: "(tag|var|variable|point|item|sensor|signal|channel|metric|parameter)(name|id|path)?"
    "|name|field|nodeid|messstelle",
    Role.VALUE: "(tag|var|v|numeric|raw)?value|val|reading|wert|messwert|valor|valeur",
    Role.QUALITY: "(opc)?(ua|da|data)?quality(code)?|(opc)?(ua)?status(code)?"
    "|validity|valid|(is)?good|qualität",
    Role.UNIT: "(eng|engineering)?units?|uom|einheit",
}
_ROLES = re.compile("|".join(f"(?P<{role.name}>{pattern})" for role, pattern in _PATTERNS.items()))
_HINT_OF_TIME = re.compile(f".*({_TIME}|elapsed).*|ts?|utc", re.IGNORECASE)
_QUALITY_OF = re.compile(
    r"(.+?)[ ._:/(\[-]*(quality|status|validity|qualität)([ _-]?code)?[)\]]?", re.IGNORECASE
)


def role_of(name: str) -> Role | None:
    match = _ROLES.fullmatch(re.sub(r"[\W_]+", "", name.lower())) if len(name) <= 40 else None
    return Role[match.lastgroup] if match and match.lastgroup else None


@cached  # a feed sends the same names with every batch
def roles_of(names: tuple[str, ...]) -> Mapping[int, Role]:
    """By position, for the names that suggest one."""
    return {at: role for at, name in enumerate(names) if (role := role_of(name))}


@cached
def hints_of_time(names: tuple[str, ...]) -> tuple[int, ...]:
    """Columns such as "ts" or "Run time", which are times only if their values say so."""
    return tuple(at for at, name in enumerate(names) if not name or _HINT_OF_TIME.fullmatch(name))


@cached
def quality_owners(names: tuple[str, ...]) -> Mapping[int, range]:
    """For each column that is named like a quality, the columns that it would vouch for."""
    position = {name.casefold(): at for at, name in enumerate(names)}
    roles, owners, start = roles_of(names), {}, 0
    for at, name in enumerate(names):
        if roles.get(at) is Role.QUALITY:
            owners[at], start = range(start, at) or range(len(names)), at + 1
        elif (match := _QUALITY_OF.fullmatch(name.casefold())) is not None:
            spellings = (match[1] + suffix for suffix in ("", ".value", "_value", " value"))
            if (owner := next((position[each] for each in spellings if each in position), None)) is not None:
                owners[at] = range(owner, owner + 1)
    return owners
