"""Which models need a person."""

from typing import NamedTuple

from eigenwatch.monitoring.fleet import is_stale
from eigenwatch.monitoring.monitor import tally_of
from eigenwatch.storage import monitors, upkeep
from eigenwatch.storage.database import Connection


class Attention(NamedTuple):
    monitor: str
    version: int  # the live one
    stale: bool
    candidate: int | None  # the version that waits for a decision


def needing_attention(db: Connection) -> list[Attention]:
    """The monitors whose model is stale, or for which a candidate waits, by name."""
    waiting = {name: offer["version"] for name, offer in upkeep.offers(db).items()}
    found = (
        Attention(row.name, row.active_version or 0, is_stale(row, tally_of(row)), waiting.get(row.name))
        for row in monitors.page(db)
    )
    return [model for model in found if model.stale or model.candidate]
