from typing import Annotated, Self

from pydantic import Field, model_validator

from eigenwatch.api.schemas.common import Reply, Timestamp
from eigenwatch.api.schemas.models import TrainingQuery
from eigenwatch.api.schemas.monitors import SiteName
from eigenwatch.monitoring.sources.states import OWN_SOURCES
from eigenwatch.tables import ReadOptions


class SourceState(Reply):
    name: str = Field(description="Its name in the configuration.", examples=["historian"])
    type: str = Field(examples=["sql"])
    has_history: bool = Field(description="Whether a monitor can be trained from it.")
    connected: bool
    last_delivery_at: Timestamp | None = Field(description="By the service's clock.")
    checkpoint: Timestamp | None = Field(description="The source's time up to which all is stored.")
    lag_seconds: float | None = Field(description="How far the checkpoint is behind the clock.")
    error: str | None = Field(description="The last one, until the source works again.")


class SourceTrainingQuery(TrainingQuery):
    """Training, also from a source that the configuration declares."""

    source: str = Field(  # type: ignore[assignment]
        "body",
        pattern=r"^[\w-]{1,50}$",
        description="`history` takes the monitor's stored samples between `from` and `to`, and a declared "
        "source's name takes that source's history. Neither takes a body.",
    )
    site_tags: Annotated[SiteName, Field(pattern=r"^[^\x00-\x1f]*\{tag\}[^\x00-\x1f]*$")] | None = Field(
        None, description="How a declared source names the tags, such as `P01.{tag}`."
    )
    tag: list[SiteName] = Field([], description="A tag to read from a declared source; repeat the key.")

    @property
    def is_pulled(self) -> bool:
        return self.source not in OWN_SOURCES

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if not self.is_pulled and (self.site_tags or self.tag):
            raise ValueError("`site_tags` and `tag` need `source`, with the name of a declared source")
        if self.is_pulled and any(getattr(self, name) is not None for name in ReadOptions.model_fields):
            raise ValueError("for a declared source, options such as `timezone` belong in the configuration")
        return self
