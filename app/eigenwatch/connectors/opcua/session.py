"""A session with a server that has been checked, and its failures in the user's terms."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies, uacrypto
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.uaerrors import UaError, UaStatusCodeError
from cryptography.hazmat.primitives.serialization import Encoding

from eigenwatch.connectors.opcua import certificates, nodes
from eigenwatch.connectors.opcua.access import Access
from eigenwatch.domain import clock
from eigenwatch.domain.errors import InvalidError, UnavailableError
from eigenwatch.domain.span import Span

T = TypeVar("T")

TIMEOUT = 30  # seconds for the server to answer a request
FAREWELL = 2  # seconds for it to close a session
NODES_PER_CALL = 1000  # unless the server allows fewer

_MODES = {"encrypt": ua.MessageSecurityMode.SignAndEncrypt, "sign": ua.MessageSecurityMode.Sign}
_CURRENT_POLICIES = ("Aes256Sha256RsaPss", "Aes128Sha256RsaOaep", "Basic256Sha256")  # the strongest first

# It logs a traceback for each failure that it also raises, and whole messages at the lower levels.
logging.getLogger("asyncua").setLevel(logging.CRITICAL + 1)


class _Client(Client):
    async def open_secure_channel(self, renew: bool = False) -> None:
        """asyncua times a token's grace by our clock from the server's stamp, and so fails a slow server."""
        if renew and self.uaclient.protocol:
            self.uaclient.protocol._connection.security_token.CreatedAt = clock.to_datetime(clock.now())
        await super().open_secure_channel(renew)


@asynccontextmanager
async def connect(access: Access) -> AsyncIterator[Client]:
    client = _Client(access.url, timeout=TIMEOUT, watchdog_intervall=TIMEOUT)
    client.name = client.description = "Eigenwatch"
    client.product_uri = client.application_uri = "urn:eigenwatch"
    client.session_timeout = 2000 * TIMEOUT  # ms; a controller has few, and a killed process holds one
    if access.username:
        client.set_user(access.username)
    if access.password:
        client.set_password(access.password.get_secret_value())
    try:
        if access.security != "none":
            await _secure(client, access)
        try:
            await client.connect()
        except AssertionError:  # how asyncua takes a ServiceFault in reply to OpenSecureChannel
            raise ua.uaerrors.BadSecurityChecksFailed from None
        try:
            yield client
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(client.disconnect(), FAREWELL)
            client.disconnect_socket()
    except UaStatusCodeError as error:
        raise InvalidError(_refusal(ua.StatusCode(error.code).name, access)) from None
    except (OSError, UaError) as error:
        cause = str(error) or "it does not answer"
        raise UnavailableError(f"The connection to {access.url} failed: {cause}.") from None


async def limit(client: Client, *capabilities: str) -> int:
    """How many nodes a call may name, by these of the server's capabilities. It states no limit as 0."""
    ids = [nodes.standard(f"Server_ServerCapabilities_{name}") for name in capabilities]
    stated = await client.uaclient.read_attributes(ids, AttributeIds.Value)
    return min(NODES_PER_CALL, *(value.to_python() or NODES_PER_CALL for value in stated))


def parts(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[at : at + size]) for at in range(0, len(items), size))


async def read(client: Client, ids: Sequence[ua.NodeId], attribute: AttributeIds) -> list[ua.DataValue]:
    size = await limit(client, "OperationLimits_MaxNodesPerRead")
    return [
        value for part in parts(ids, size) for value in await client.uaclient.read_attributes(part, attribute)
    ]


async def resolve(client: Client, names: Mapping[str, str]) -> dict[str, ua.NodeId]:
    """Each tag's node, unless the server lacks its namespace."""
    namespaces = await client.get_namespace_array()
    return {tag: node for tag, name in names.items() if (node := nodes.node_id(name, namespaces)) is not None}


async def server_times(client: Client) -> Span:
    """From when the server started until now, on its own clock."""
    ids = [nodes.standard(f"Server_ServerStatus_{name}Time") for name in ("Start", "Current")]
    times = await client.uaclient.read_attributes(ids, AttributeIds.Value)
    return Span(*(clock.from_datetime(time.to_python()) for time in times))


async def _secure(client: Client, access: Access) -> None:
    """The channel is then encrypted for the checked certificate, so only the holder of its key can answer."""
    certificate, key = certificates.own(access)
    endpoints = await client.connect_and_get_server_endpoints()
    mode = _MODES[access.security]
    offered = {end.SecurityPolicyUri: end.ServerCertificate for end in endpoints if end.SecurityMode == mode}
    for name in [access.security_policy] if access.security_policy else _CURRENT_POLICIES:
        policy = getattr(security_policies, f"SecurityPolicy{name}")
        if chain := offered.get(policy.URI):
            shown = uacrypto.x509_from_der(chain)  # type: ignore[no-untyped-call]
            certificates.check_server(shown, access)
            client.application_uri = certificates.application_uri(certificate)
            ours, theirs = certificate.public_bytes(Encoding.DER), shown.public_bytes(Encoding.DER)
            return await client.set_security(policy, ours, key, server_certificate=theirs, mode=mode)
    offers = {
        f"{e.SecurityMode.name.rstrip('_')} with {str(e.SecurityPolicyUri).split('#')[-1]}" for e in endpoints
    }
    raise InvalidError(
        f"The server does not offer {mode.name} with {access.security_policy or 'a current policy'}, only: "
        f"{', '.join(sorted(offers))}. Turn it on there, or set `security` or `security_policy`."
    )


def _refusal(status: str, access: Access) -> str:
    if status.startswith(("BadCertificate", "BadSecurityChecks")) and access.security != "none":
        return (
            f"The server refused Eigenwatch's certificate ({status}). Add {access.certificate.absolute()} to "
            "the server's trusted certificates; most servers now list it among the rejected ones."
        )
    if status.startswith(("BadIdentity", "BadUser")):
        return f"The server refused the login ({status}). Check `username` and `password`."
    if status.startswith(("BadCertificate", "BadSecurity")):
        return f'The server refused security = "{access.security}" ({status}). Choose what the server offers.'
    return f"The server at {access.url} answered {status}."
