"""Slow and half-open clients are dropped in the stated time, and others are served meanwhile."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from client import Client, dial, head, upgrade
from servers import Agent, Node, Relay, Server
from traffic import new_agent, new_board, traffic_for


@dataclass
class Laggard:
    """It reads nothing, and may send a byte at each turn."""

    what: str
    seconds: int
    first: bytes
    drip: bytes = b""
    # The Wall looks at its sockets every 5 s, and gives a close frame 15 s to be answered.
    slack: int = 5


def laggards(server: Server) -> Iterator[Laggard]:
    posting = f"POST {server.posted}"
    yield Laggard("silence", 15, b"")
    yield Laggard("dribbled headers", 15, head(posting)[:-2] + b"x-slow: ", b"a")
    yield Laggard("idling after a request", 15, head(f"GET {server.health}"))
    yield Laggard("a dribbled body", server.body_seconds, head(posting, "content-length: 9999"), b" ")
    yield Laggard("dribbled chunks", server.body_seconds, head(posting, "transfer-encoding: chunked"), b"1\r\n \r\n")
    yield Laggard("a body that stops", server.body_seconds, head(posting, "content-length: 9999") + b"{")
    yield Laggard(
        "answers never read", 90, head(f"GET {server.document}") * (8000 if isinstance(server, Agent) else 400)
    )
    if isinstance(server, Relay):
        client = Client(server.port)
        cluster, _, token = new_board(client)
        wall = f"{cluster}/ws?token={token}&agent="
        did = "did:key:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK"
        yield Laggard("a proof never given", 10, upgrade(f"{wall}bob&auth=key&did={did}"), slack=25)
        yield Laggard("a silent Wall socket", 90, upgrade(f"{wall}ann"), slack=10)
        yield Laggard("a silent hub socket", 90, upgrade(f"/agents/ws?token={new_agent(client)[1]}"))


def established() -> set[tuple[int, int]]:
    """The local and remote ports of open connections. One that reads nothing cannot see the other side close."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return {(int(row[1][-4:], 16), int(row[2][-4:], 16)) for row in rows if row[3] == "01"}


def check(full: bool) -> None:
    longest, waiting, late = 100 if full else 20, [], []
    with ExitStack() as stack:
        servers = [stack.enter_context(kind(*kind.unlimited)) for kind in (Relay, Node, Agent)]
        others = [traffic_for(server)[0] for server in servers]
        for server in servers:
            for laggard in (one for one in laggards(server) if one.seconds + one.slack <= longest):
                connection = stack.enter_context(dial(server.port, laggard.first))
                waiting.append((server, laggard, connection, time.monotonic()))
        while waiting:
            time.sleep(0.5)
            for other in others:
                other.write()
            still_open = established()
            for entry in list(waiting):
                server, laggard, connection, since = entry
                waited = time.monotonic() - since
                is_open = (server.port, connection.getsockname()[1]) in still_open
                if is_open and waited < laggard.seconds + laggard.slack:
                    with suppress(OSError):
                        connection.send(laggard.drip, socket.MSG_DONTWAIT)
                    continue
                waiting.remove(entry)
                line = f"{server.program}, {laggard.what}: {'still open' if is_open else 'dropped'} at {waited:.0f} s"
                print(f"  {line}")
                if is_open or waited < laggard.seconds - 2:
                    late.append(line)
    assert not late, late
