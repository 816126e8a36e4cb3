"""A lean HTTP client for load on loopback. The same one drives every server."""

import asyncio
import re
import time

import uvloop

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)


class Connection:
    @classmethod
    async def open(cls, port):
        self = cls()
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", port, limit=2**22)
        return self

    async def post(self, path, content_type, body):
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {content_type}\r\n"
        self._writer.writelines([f"{head}Content-Length: {len(body)}\r\n\r\n".encode(), body])
        headers = await self._reader.readuntil(b"\r\n\r\n")
        reply = await self._reader.readexactly(int(_LENGTH.search(headers)[1]))
        if not headers.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(f"{path}: {headers[:12].decode()} {reply[:300].decode()}")
        return reply

    def close(self):
        self._writer.close()


class Stream:
    """One client's samples for one path, with a count of those acknowledged."""

    def __init__(self, path, batches):
        self.path, self.batches, self.sent, self.last_reply = path, batches, 0, None

    async def send(self, connection):
        self.last_reply = await connection.post(
            self.path, self.batches.content_type, self.batches.body(self.sent)
        )
        self.sent += self.batches.rows


def drive(port, streams, seconds):
    """Each stream sends its next batch as soon as the last is answered. Returns the seconds taken."""

    async def keep_sending(stream, until):
        connection = await Connection.open(port)
        while time.perf_counter() < until:
            await stream.send(connection)
        connection.close()

    async def run():
        began = time.perf_counter()
        await asyncio.gather(*(keep_sending(stream, began + seconds) for stream in streams))
        return time.perf_counter() - began

    return uvloop.run(run())
