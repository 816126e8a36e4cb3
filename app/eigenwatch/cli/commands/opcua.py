"""`eigenwatch opcua certificate` and `eigenwatch opcua browse`: what it takes to declare a source."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from eigenwatch.domain.errors import InvalidError

commands = typer.Typer()
group = typer.Typer(no_args_is_help=True)
commands.add_typer(group, name="opcua")

Certificate = Annotated[Path | None, typer.Option(help="Eigenwatch's own; by default opcua-client.der.")]
PrivateKey = Annotated[Path | None, typer.Option(help="Its key; by default opcua-client.key.")]


@group.callback()
def _needs_the_extra() -> None:
    """Set up an OPC UA source."""
    if not find_spec("asyncua"):
        raise InvalidError("OPC UA's library is missing. Install Eigenwatch with its `opcua` extra.")


@group.command("certificate")
def make_certificate(certificate: Certificate = None, private_key: PrivateKey = None) -> None:
    """Make Eigenwatch's own certificate and key."""
    from eigenwatch.cli.terminal import say
    from eigenwatch.connectors.opcua import access, certificates

    certificate, private_key = certificate or access.CERTIFICATE, private_key or access.PRIVATE_KEY
    made = certificates.create(certificate, private_key)
    say(f"{certificate} is {certificates.describe(made)}. It is valid until {made.not_valid_after_utc:%F}.")
    say(f"Add it to the server's trusted certificates, and keep {private_key} secret.")


@group.command()
def browse(
    context: typer.Context,
    url: Annotated[str, typer.Argument(metavar="URL", help="Such as opc.tcp://plc-1:4840.")],
    path: Annotated[
        str, typer.Argument(metavar="[PATH]", help="Where to begin, such as Plant/Reactor.")
    ] = "",
    depth: Annotated[int, typer.Option(min=1, help="How many levels to go down.")] = 10,
    toml: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Print a source of this name, with each number as a tag."),
    ] = None,
    security: Annotated[str | None, typer.Option(help="encrypt (the default), sign or none.")] = None,
    security_policy: Annotated[str | None, typer.Option(help="By default the strongest on offer.")] = None,
    certificate: Certificate = None,
    private_key: PrivateKey = None,
    server_fingerprint: Annotated[
        str | None, typer.Option(help="The SHA-256 of the server to trust.")
    ] = None,
    server_certificate: Annotated[
        Path | None, typer.Option(help="Or its certificate, or its issuer's.")
    ] = None,
    username: Annotated[
        str | None, typer.Option(help="Its password is OPCUA_PASSWORD, or is asked for.")
    ] = None,
    password_in_clear: Annotated[
        bool, typer.Option("--password-in-clear", help="Send the password even without encryption.")
    ] = False,
) -> None:
    """List a server's nodes, or write the source that reads them."""
    import asyncio
    import os

    from pydantic import ValidationError

    from eigenwatch.cli.printing import opcua_reports
    from eigenwatch.connectors.opcua import browsing
    from eigenwatch.connectors.opcua.access import Access

    keys = {key: value for key, value in context.params.items() if value and key in Access.model_fields}
    if username:
        keys["password"] = os.environ.get("OPCUA_PASSWORD") or typer.prompt(
            "Password", hide_input=True, err=True
        )
    try:
        access = Access.model_validate(keys)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        raise InvalidError(f"These options cannot be used: {cause}.") from None
    entries = asyncio.run(browsing.browse(access, path, depth))
    if toml is None:
        opcua_reports.print_entries(entries)
    else:
        opcua_reports.print_source(toml, access, entries)
