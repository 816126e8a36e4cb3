"""PostgreSQL connections on which neither side can keep the other waiting for ever."""

from typing import Any

import psycopg
import sqlalchemy as sa

from eigenwatch.domain.errors import InvalidError

# The server ends a statement that is stuck behind a lock, and frees the locks of a frozen or cut-off replica.
_SERVER_TIMEOUTS = ("statement_timeout", "idle_in_transaction_session_timeout", "tcp_user_timeout")
_LAST_WORD = 1  # seconds for the server to report its own timeout


def create_engine(url: sa.URL, patience: float, **options: Any) -> sa.Engine:
    if "@" in f"{url.host}{url.database}":  # the rest of a password, which errors would quote as the host
        raise InvalidError("In EIGENWATCH_DATABASE_URL, write an @ in the password as %40.")

    class Connection(psycopg.Connection[Any]):
        """A frozen server's machine still acknowledges packets, so TCP's own timeouts never fire."""

        def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
            try:
                return super().wait(gen, interval, patience + _LAST_WORD if timeout is None else timeout)
            except psycopg.OperationalError as error:
                if error.sqlstate is None:  # no answer from the server, so the connection is mid-statement
                    self.pgconn.finish()
                raise

    url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})
    engine = sa.create_engine(url, pool_pre_ping=True, **options)

    @sa.event.listens_for(engine, "do_connect")
    def connect(_dialect: object, _record: object, arguments: Any, keywords: Any) -> Connection:
        connection = Connection.connect(*arguments, **keywords)
        connection.execute(";".join(f"SET {name} = {round(patience * 1000)}" for name in _SERVER_TIMEOUTS))
        connection.commit()
        return connection

    return engine
