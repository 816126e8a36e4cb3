"""Eigenwatch's own certificate, and the check of the server's."""

import os
import socket
from datetime import UTC, datetime
from pathlib import Path

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509.oid import ExtendedKeyUsageOID

from eigenwatch.connectors.opcua.access import Access
from eigenwatch.domain.errors import InvalidError

VALID_DAYS = 3650
_PEM = b"-----BEGIN"


def create(certificate_file: Path, key_file: Path) -> x509.Certificate:
    """A self-signed application instance certificate (OPC 10000-6, 6.2.2), and its key."""
    for path in (certificate_file, key_file):
        if path.exists():
            raise InvalidError(f"{path} exists, and servers may trust it. To replace it, move it away first.")
        path.parent.mkdir(parents=True, exist_ok=True)
    host, key = socket.gethostname(), cert_gen.generate_private_key()
    certificate = cert_gen.generate_self_signed_app_certificate(
        key,
        "Eigenwatch",
        {"organizationName": "Eigenwatch"},
        [x509.UniformResourceIdentifier(f"urn:{host}:eigenwatch"), x509.DNSName(host)],
        [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH],  # some servers insist on both
        VALID_DAYS,
    )
    with open(key_file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(cert_gen.dump_private_key_as_pem(key))
    certificate_file.write_bytes(certificate.public_bytes(serialization.Encoding.DER))
    return certificate


def own(access: Access) -> tuple[x509.Certificate, bytes]:
    """Our certificate, and its key as DER."""
    try:
        content = access.private_key.read_bytes()
        load = serialization.load_pem_private_key if _PEM in content else serialization.load_der_private_key
        key = load(content, password=None)
    except FileNotFoundError:
        raise InvalidError(
            f"There is no private key at {access.private_key.absolute()}. `eigenwatch opcua certificate` "
            "makes Eigenwatch's key and certificate; `private_key` and `certificate` name their files."
        ) from None
    except OSError as error:
        raise InvalidError(f"{access.private_key} cannot be read: {error.strerror}.") from None
    except (TypeError, ValueError):
        raise InvalidError(f"{access.private_key} must be a PEM or DER key without a password.") from None
    certificate = _read(access.certificate)
    if certificate.public_key() != key.public_key():
        raise InvalidError(f"{access.private_key} is not the key of {access.certificate}.")
    if not _names(certificate, x509.UniformResourceIdentifier):
        raise InvalidError(f"{access.certificate} must have an application URI among its alternative names.")
    der = serialization.Encoding.DER
    return certificate, key.private_bytes(
        der, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def application_uri(certificate: x509.Certificate) -> str:
    return _names(certificate, x509.UniformResourceIdentifier)[0]


def check_server(shown: x509.Certificate, access: Access) -> None:
    """It must be the very one that the file names, or be issued for this host by the named authority."""
    fingerprint = shown.fingerprint(hashes.SHA256()).hex()
    named = _read(access.server_certificate) if access.server_certificate else None
    if fingerprint == access.server_fingerprint or shown == named:
        return
    if named is None or not _issued(shown, named):
        is_first = named is None and access.server_fingerprint is None
        cause = "is not trusted yet" if is_first else "is not the one that the configuration trusts"
    elif not shown.not_valid_before_utc <= datetime.now(UTC) <= shown.not_valid_after_utc:
        cause = f"is valid only from {shown.not_valid_before_utc:%F} to {shown.not_valid_after_utc:%F}"
    elif access.host not in (name.lower() for name in _names(shown, x509.DNSName, x509.IPAddress)):
        cause = f"was not issued for the host {access.host}"
    else:
        return
    raise InvalidError(
        f"The server's certificate {cause}. It is {describe(shown)}. If the server's own settings show the "
        f'same, trust it with server_fingerprint = "{fingerprint}" (for `browse`, --server-fingerprint).'
    )


def describe(certificate: x509.Certificate) -> str:
    """OPC UA products show a certificate by its SHA-1 thumbprint."""
    thumbprint = certificate.fingerprint(hashes.SHA1()).hex().upper()
    return f"{certificate.subject.rfc4514_string()[:100]}, with the thumbprint {thumbprint}"


def _read(path: Path) -> x509.Certificate:
    try:
        content = path.read_bytes()
        return (x509.load_pem_x509_certificate if _PEM in content else x509.load_der_x509_certificate)(
            content
        )
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise InvalidError(f"{path} must be a certificate, as PEM or DER.") from None


def _issued(certificate: x509.Certificate, authority: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(authority)
    except (InvalidSignature, TypeError, ValueError):
        return False
    return True


def _names(certificate: x509.Certificate, *kinds: type[x509.GeneralName]) -> list[str]:
    return [
        str(name.value)
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value
        if isinstance(name, kinds)
    ]
