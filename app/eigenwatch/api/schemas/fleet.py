from typing import Annotated

from pydantic import Field

from eigenwatch.api.schemas.common import Labelled, LabelPair, Reply, Text
from eigenwatch.api.schemas.monitors import SiteName
from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.site import TAG
from eigenwatch.monitoring.site.like_units import MOST_UNITS, UNIT, Fleet
from eigenwatch.tables import ReadOptions


class FleetQuery(Labelled, ReadOptions):
    unit: list[Annotated[SiteName, Field(max_length=100)]] = Field(
        [], max_length=MOST_UNITS, description="A unit's name, such as P02; repeat the key."
    )
    unit_column: Text | None = Field(
        None, description="The body's column that names each row's unit. Each then gets a model of its own."
    )
    site_tags: SiteName = Field(f"{UNIT}.{TAG}", description="How the site names a unit's tags.")
    names: SiteName = Field(UNIT, description=f"How the monitors are named, such as pump-{UNIT}.")
    label: list[LabelPair] = Field([], description="A `name:value` for all of them; repeat the key.")

    def fleet(self, template: str) -> Fleet:
        if UNIT not in self.names:
            raise InvalidError(f"`names` needs {UNIT} where the unit's name goes, such as pump-{UNIT}.")
        if UNIT not in self.site_tags or TAG not in self.site_tags:
            raise InvalidError(f"`site_tags` needs both {UNIT} and {TAG}, such as {UNIT}.{TAG}.")
        return Fleet(template, self.names, self.site_tags, dict(self.labels))


class FleetUnit(Reply):
    unit: str = Field(examples=["P02"])
    monitor: str = Field(examples=["pump-P02"])
    site_tags: str = Field(examples=["P02.{tag}"])
    version: int = Field(examples=[1])
    rows: int = Field(description="Those that its model was trained on.", examples=[500])
    warnings: list[str]


class FleetMade(Reply):
    template: str = Field(examples=["pump-P01"])
    monitors: list[FleetUnit]
    refused: dict[str, str] = Field(description="By unit, why it could not be trained. It has no monitor.")
