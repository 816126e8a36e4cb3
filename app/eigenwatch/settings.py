"""The service's settings, read from EIGENWATCH_* variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, FilePath, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from eigenwatch.domain.errors import InvalidError
from eigenwatch.tables import Encoding

MEBIBYTE = 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EIGENWATCH_", env_ignore_empty=True)

    database_url: SecretStr = SecretStr("sqlite:///eigenwatch.db")
    database_timeout: float = Field(30, ge=1, le=86_400)  # seconds to wait for a lock or an answer
    admin_token: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    future_tolerance: float = Field(60, ge=0, le=1e9)  # seconds that a sample may be ahead of the clock
    encoding: Encoding | None = None  # of files that are not Unicode, where no option names one
    max_body_bytes: int = Field(2048 * MEBIBYTE, gt=0)
    drain_seconds: int = Field(25, ge=5, le=86_400)  # within the 30 that orchestrators commonly allow
    config: Path | None = None  # the TOML file; see configuration.py
    public_url: str = Field("", pattern=r"^(https?://[^\s@?#]+)?$")  # for links; `serve` puts in its own
    source_lease_seconds: float = Field(15, ge=1, le=3600)  # until a dead worker's source is taken over

    mqtt_url: SecretStr | None = None  # turns the connector on; secret, in case a password is put in it
    mqtt_username: str | None = None
    mqtt_password: SecretStr | None = None
    mqtt_ca_file: FilePath | None = None
    mqtt_cert_file: FilePath | None = None
    mqtt_key_file: FilePath | None = None
    mqtt_client_id: str = Field("eigenwatch", max_length=200)
    mqtt_topic_prefix: str = Field("eigenwatch", max_length=1000, pattern=r"^[^+#$][^+#]*$")
    mqtt_lease_seconds: float = Field(15, ge=1, le=3600)  # after which a dead worker's session is taken over


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # pydantic's own text would quote the value, which may be a secret.
        faults = (f"EIGENWATCH_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InvalidError("; ".join(faults)) from None
