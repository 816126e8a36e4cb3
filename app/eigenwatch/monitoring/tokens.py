"""Who may call: the admin token of the settings, and the named tokens that an admin has made."""

import asyncio
import hashlib
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pydantic import SecretStr

from eigenwatch.domain import clock
from eigenwatch.domain.errors import ConflictError, ForbiddenError, NotFoundError, UnavailableError
from eigenwatch.monitoring.store import Store
from eigenwatch.storage import tokens
from eigenwatch.storage.tokens import Role, Token

TRUSTED_FOR = 1.0  # seconds; so long may another worker go on accepting a revoked token


class Caller(NamedTuple):
    name: str
    role: Role


LOCAL, ADMIN = Caller("local", "admin"), Caller("admin", "admin")


def _digest(secret: str) -> str:
    """Tokens are long and random, so a fast hash is as good as a slow one."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Tokens:
    def __init__(self, store: Store, admin_token: SecretStr | None) -> None:
        self.required = admin_token is not None
        self._store = store
        self._admin = _digest(admin_token.get_secret_value().strip()) if admin_token else None
        self._known: dict[str, Caller] = {}
        self._read_at = self._failed_at = 0.0
        self._reading = asyncio.Lock()
        self._reader = ThreadPoolExecutor(1, "tokens")  # the loop's own threads may all be in backtests

    async def identify(self, secret: str) -> Caller | None:
        digest, asked_at = _digest(secret), time.monotonic()
        if digest == self._admin:  # comparing digests tells a stopwatch nothing about the secret
            return ADMIN
        if digest not in self._known or asked_at - self._read_at > TRUSTED_FOR:
            async with self._reading:  # one query serves all who asked before it began
                if self._failed_at > asked_at:  # and one failure, or each would sit out a timeout in turn
                    raise UnavailableError("The database is down or busy. Send the request again.")
                if self._read_at < asked_at:
                    await self._read()
        return self._known.get(digest)

    async def _read(self) -> None:
        began = time.monotonic()
        try:
            found = await asyncio.wrap_future(self._reader.submit(self.every))
        except UnavailableError:
            self._failed_at = time.monotonic()
            raise
        self._known = {token.digest: Caller(token.name, token.role) for token in found}
        self._read_at = began

    def every(self) -> list[Token]:
        with self._store.read() as db:
            return tokens.every(db)

    def create(self, name: str, role: Role, actor: str) -> tuple[Token, str]:
        """The token and its secret, which cannot be seen again."""
        if not self.required:
            raise ForbiddenError(
                "Only an admin can make tokens, and there is none. Set EIGENWATCH_ADMIN_TOKEN and restart."
            )
        secret = f"ew_{secrets.token_urlsafe(32)}"
        token = Token(name, role, _digest(secret), clock.now())
        with self._store.transaction(actor=actor) as transaction:
            if name in (LOCAL.name, ADMIN.name) or not tokens.insert(transaction.db, token):
                raise ConflictError(
                    f"The name '{name}' is taken. Choose another, or revoke that token first."
                )
            transaction.record("token_created", None, name=name, role=role)
        return token, secret

    def revoke(self, name: str, actor: str) -> None:
        with self._store.transaction(actor=actor) as transaction:
            if not tokens.delete(transaction.db, name):
                raise NotFoundError(f"There is no token named '{name}'. Take a name from the list of tokens.")
            transaction.record("token_revoked", None, name=name)
        self._read_at = 0.0


def revoke_unvouched(store: Store) -> None:
    """Revoke the tokens that no admin stands behind.

    A database may hold some that a local caller made while tokens were off, and others made with those.
    """
    with store.transaction() as transaction:
        existing = {token.name for token in tokens.every(transaction.db)}
        unvouched = {LOCAL.name}
        for name, maker in tokens.makers(transaction.db) if existing else ():
            (unvouched.add if maker in unvouched else unvouched.discard)(name)
        for name in sorted(existing & unvouched):
            if tokens.delete(transaction.db, name):  # unless another replica was quicker
                transaction.record("token_revoked", None, name=name, reason="made without an admin token")
