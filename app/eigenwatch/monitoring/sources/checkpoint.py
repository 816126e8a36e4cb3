"""All that a source's next delivery needs to know of the ones before. It commits with their samples."""

from base64 import b64decode, b64encode

from msgspec import Struct

from eigenwatch.domain.columns import Names
from eigenwatch.monitoring.sources.changes import Standing
from eigenwatch.monitoring.sources.ledger import Ledger
from eigenwatch.storage.packing import pack, unpack


class Checkpoint(Struct, frozen=True):
    until: int | None = None  # by the source's clock
    delivered_at: int | None = None  # by the service's
    wanted: Names = ()  # the site tags that were asked for
    standing: Standing = Standing()
    ledger: Ledger | None = None  # of a source whose past can change

    @classmethod
    def read(cls, position: str | None) -> "Checkpoint":
        return cls() if position is None else unpack(b64decode(position), cls)

    @property
    def position(self) -> str:
        return b64encode(pack(self)).decode()
