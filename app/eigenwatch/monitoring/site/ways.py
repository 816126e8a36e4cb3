"""How monitors read a table. Those that can agree share one reading, in a dialect with the site's names."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from eigenwatch.domain.columns import Names
from eigenwatch.domain.site import SiteTags, site_names
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.tables import Dialect
from eigenwatch.tables.names import fold, tidy

# The lists of a dialect that can be joined. The first are in lower case; in the last, each entry is a tag's.
_QUALITIES, _UNUSED = ("quality_columns", "not_quality_columns"), ("counter_columns", "spare_columns")
_OF_TAGS = ("on_off_tags", "cell_units", "state_words")


class Way(NamedTuple):
    dialect: Dialect  # without the lists that can be joined
    blank_is_absent: bool
    variant: int = 0  # among those that agree on all but how a tag's text becomes a number


class Meaning(NamedTuple):
    """How a tag's text becomes a number."""

    is_on_off: bool
    unit: str | None
    words: tuple[str, ...] | None


class Reader(NamedTuple):
    """One monitor's dialect, in the site's names."""

    way: Way
    columns: dict[str, Names]  # by the dialect's field
    meanings: dict[str, Meaning]  # by tag

    @classmethod
    def of(cls, profile: Profile, site_tags: SiteTags) -> "Reader":
        dialect = profile.dialect
        columns = {field: getattr(dialect, field) for field in (*_QUALITIES, *_UNUSED)}
        for field in _QUALITIES:  # a quality column may serve the whole table, or one tag
            columns[field] += tuple(map(fold, site_names(site_tags, columns[field]).values()))
        units, words = dict(dialect.cell_units), {tag: (on, off) for tag, on, off in dialect.state_words}
        meanings = {
            tidy(name): Meaning(tag in (dialect.on_off_tags or ()), units.get(tag), words.get(tag))
            for tag, name in site_names(site_tags, profile.tags).items()
        }
        shared = dialect.model_copy(update=dict.fromkeys([*columns, *_OF_TAGS], ()))
        return cls(Way(shared, bool(profile.grid)), columns, meanings)


def agree(readers: Mapping[str, Reader]) -> tuple[dict[str, Way], dict[Way, Dialect]]:
    """The way of each of these monitors; and each way's whole dialect, the commonest first."""
    ways: dict[str, Way] = {}
    meanings: dict[Way, dict[str, Meaning]] = defaultdict(dict)
    sharing: dict[Way, list[Reader]] = defaultdict(list)
    for monitor, reader in readers.items():
        way = reader.way
        while _contradicts(reader.meanings, settled := meanings[way]):
            way = way._replace(variant=way.variant + 1)
        settled |= reader.meanings
        ways[monitor] = way
        sharing[way].append(reader)
    commonest_first = sorted(sharing, key=lambda way: -len(sharing[way]))
    return ways, {way: _joined(way.dialect, sharing[way], meanings[way]) for way in commonest_first}


def _contradicts(own: dict[str, Meaning], settled: dict[str, Meaning]) -> bool:
    return any(settled.get(tag, meaning) != meaning for tag, meaning in own.items())


def _joined(dialect: Dialect, readers: list[Reader], meanings: dict[str, Meaning]) -> Dialect:
    columns = {
        field: tuple(dict.fromkeys(name for reader in readers for name in reader.columns[field]))
        for field in (*_QUALITIES, *_UNUSED)
    }
    of_tags = {
        "on_off_tags": tuple(tag for tag, meaning in meanings.items() if meaning.is_on_off),
        "cell_units": tuple((tag, meaning.unit) for tag, meaning in meanings.items() if meaning.unit),
        "state_words": tuple((tag, *meaning.words) for tag, meaning in meanings.items() if meaning.words),
    }
    return dialect.model_copy(update={**columns, **of_tags})
