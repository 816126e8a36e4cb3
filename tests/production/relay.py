"""A TCP relay in front of PostgreSQL, to make it vanish or freeze for one service only."""

import socket
import threading
from contextlib import suppress

import sqlalchemy as sa


class Relay:
    def __init__(self, database_url):
        url = sa.make_url(database_url)
        self._target = (url.host, url.port or 5432)
        self._listener = socket.create_server(("127.0.0.1", 0))
        relayed = url.set(host="127.0.0.1", port=self._listener.getsockname()[1])
        self.url = relayed.render_as_string(hide_password=False)
        self._sockets, self._down, self._thawed = [], False, threading.Event()
        self._thawed.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """As a server that has stopped: connections break, and new ones are dropped."""
        self._down = True
        while self._sockets:
            _hang_up(self._sockets.pop())

    def freeze(self):
        """As a server that hangs: connections stay open, and nothing is answered."""
        self._thawed.clear()

    def mend(self):
        self._down = False
        self._thawed.set()

    def close(self):
        _hang_up(self._listener)
        self._listener.close()
        self.mend()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self._down:
                    near.close()
                    continue
                far = socket.create_connection(self._target)
                self._sockets += [near, far]
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with source, suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(2**16):
                self._thawed.wait()
                sink.sendall(piece)
        _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
