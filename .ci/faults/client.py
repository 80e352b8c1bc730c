"""HTTP and WebSocket clients for a port on loopback."""

import http.client
import itertools
import json
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from websockets.sync.client import ClientConnection, connect


class Refused(Exception):
    """The server answered, and not with what was asked for."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"{status} {text[:300]}")
        self.status, self.text = status, text


# What a client sees of a server that has died.
GONE = (OSError, http.client.HTTPException)


@dataclass
class Answer:
    status: int
    body: bytes
    seconds: float
    headers: http.client.HTTPMessage

    def ok(self) -> Any:
        if self.status >= 300:
            raise Refused(self.status, self.body.decode())
        return json.loads(self.body)

    def refused(self, status: int, naming: str = "") -> None:
        assert self.status == status and naming.encode() in self.body, f"not {status} {naming}: {self.body[:300]!r}"
        # Sooner than any time-out, even of a debug build on a busy machine.
        assert self.seconds < 12, f"the refusal took {self.seconds:.1f} s"


class Client:
    """One kept connection. Each `source` on loopback is another address to the server."""

    def __init__(self, port: int, source: str = "127.0.0.1") -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20, source_address=(source, 0))
        self.used_at = 0.0

    def send(self, line: str, body: object = None, token: str = "", **headers: str) -> Answer:
        """A body of bytes goes as it is, and any other as JSON."""
        method, path = line.split()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        started = time.monotonic()
        if started - self.used_at > 10:
            self.connection.close()
        self.used_at = started
        try:
            self.connection.request(method, path, data, named | ({"authorization": f"Bearer {token}"} if token else {}))
            answer = self.connection.getresponse()
            return Answer(answer.status, answer.read(), time.monotonic() - started, answer.headers)
        except GONE:
            self.connection.close()
            raise

    def call(self, line: str, body: object = None, token: str = "") -> Any:
        return self.send(line, body, token).ok()


def dial(port: int, first: bytes = b"", source: str = "127.0.0.1") -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port), 20, (source, 0))
    connection.sendall(first)
    return connection


def head(line: str, *headers: str) -> bytes:
    return "\r\n".join([f"{line} HTTP/1.1", "host: 127.0.0.1", *headers, "", ""]).encode()


def upgrade(path: str) -> bytes:
    key = "sec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA=="
    return head(f"GET {path}", "connection: upgrade", "upgrade: websocket", "sec-websocket-version: 13", key)


def websocket(port: int, path: str) -> ClientConnection:
    return connect(f"ws://127.0.0.1:{port}{path}", sock=dial(port), close_timeout=1, max_queue=None).__enter__()


def next_frame(connection: ClientConnection, *kinds: str) -> Any:
    """The next Wall frame of one of these kinds."""
    while (frame := json.loads(connection.recv(20)))["kind"] not in kinds:
        pass
    return frame


def refusal_after(allowed: int, per_second: float, attempt: Callable[[int], Answer]) -> Answer:
    """The first refusal, which must come once the allowance and what came back meanwhile are used."""
    started = time.monotonic()
    for count in itertools.count():
        answer, most = attempt(count), allowed + (time.monotonic() - started) * per_second
        assert count <= most, f"more than {allowed} were allowed"
        if answer.status >= 400:
            break
    assert count >= allowed, f"refused after {count} of {allowed}: {answer.body!r}"
    return answer
