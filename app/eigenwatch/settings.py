"""The service's settings, read from EIGENWATCH_* variables."""

from typing import Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from eigenwatch.errors import InvalidError

MEBIBYTE = 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EIGENWATCH_", env_ignore_empty=True)

    database_url: SecretStr = SecretStr("sqlite:///eigenwatch.db")
    database_timeout: float = Field(30, ge=1, le=86_400)  # seconds to wait for a lock or an answer
    admin_token: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    future_tolerance: float = Field(60, ge=0, le=1e9)  # seconds that a sample may be ahead of the clock
    max_body_bytes: int = Field(2048 * MEBIBYTE, gt=0)
    drain_seconds: int = Field(25, ge=5, le=86_400)  # within the 30 that orchestrators commonly allow


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # pydantic's own text would quote the value, which may be a secret.
        faults = (f"EIGENWATCH_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors())
        raise InvalidError("; ".join(faults)) from None
