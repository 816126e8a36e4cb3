"""How to reach an OPC UA server, as the configuration declares it. This needs no extra to be installed."""

import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

CERTIFICATE, PRIVATE_KEY = Path("opcua-client.der"), Path("opcua-client.key")

Policy = Literal["Aes256Sha256RsaPss", "Aes128Sha256RsaOaep", "Basic256Sha256", "Basic256", "Basic128Rsa15"]


class Access(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    url: str
    security: Literal["encrypt", "sign", "none"] = "encrypt"
    security_policy: Policy | None = None
    certificate: Path = CERTIFICATE
    private_key: Path = PRIVATE_KEY
    server_fingerprint: str | None = None
    server_certificate: Path | None = None
    username: str | None = Field(None, min_length=1)
    password: SecretStr | None = None
    password_in_clear: bool = Field(False, strict=True)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @field_validator("url")
    @classmethod
    def _with_port(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("give the login as username and password, not in the URL")
        if not (found := re.fullmatch(r"(opc\.tcp://(?:[\w.-]+|\[[\da-fA-F:]+]))(?::(\d{1,5}))?(/.*)?", url)):
            raise ValueError("write a URL such as opc.tcp://plc-1:4840")
        if not 0 < (port := int(found[2] or 4840)) < 2**16:
            raise ValueError("a port is a number from 1 to 65535")
        return f"{found[1]}:{port}{found[3] or ''}"

    @field_validator("server_fingerprint")
    @classmethod
    def _as_digits(cls, fingerprint: str) -> str:
        if not re.fullmatch(r"[\da-f]{64}", digits := re.sub(r"[\s:]", "", fingerprint.lower())):
            raise ValueError("write the certificate's SHA-256 fingerprint, which has 64 hexadecimal digits")
        return digits

    @model_validator(mode="after")
    def _is_as_safe_as_it_looks(self) -> Self:
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        # Without encryption it is the server that decides whether a password is protected.
        if self.password and self.security != "encrypt" and not self.password_in_clear:
            raise ValueError(
                'without security = "encrypt" the network may read the password; '
                "if you accept that, add password_in_clear = true (for `browse`, --password-in-clear)"
            )
        if self.security == "none" and (
            self.server_fingerprint or self.server_certificate or self.security_policy
        ):
            raise ValueError(
                'with security = "none" the server cannot be checked; remove either that line, or '
                "server_fingerprint, server_certificate and security_policy"
            )
        return self
