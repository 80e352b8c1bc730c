"""Each stated limit is passed under a cap on memory: the refusal is quick, and the server lives."""

import socket
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import agent_limits
import hub_limits
import node_limits
import relay_limits
from client import GONE, Client, Refused, dial, head
from servers import Agent, Node, Relay, Server
from traffic import traffic_for
from websockets.exceptions import WebSocketException

# The Wall's queues alone may hold 512.
CAP_MIB = 768


def status_of(connection: socket.socket) -> int:
    """0 if it was closed without an answer."""
    connection.settimeout(3)
    with suppress(ConnectionResetError):
        return int(connection.recv(12)[9:] or 0)
    return 0


def sizes(server: Server, full: bool) -> None:
    posting = f"POST {server.posted}"
    with dial(server.port, head(f"GET {server.health}", "x-long: " + "a" * (32 << 10))) as connection:
        assert status_of(connection) == 431
    with dial(server.port, head(posting, "transfer-encoding: chunked")) as connection:
        with suppress(ConnectionError):
            connection.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (server.body_bytes + 1, b" " * (server.body_bytes + 1)))
        assert status_of(connection) == 413
    client = Client(server.port)
    assert client.send(posting, b"{}".ljust(server.body_bytes)).status != 413
    client.send(posting, b"[" * server.body_bytes).refused(400)
    client.send(posting, b"{}".ljust(server.body_bytes + 1)).refused(413)


def connections(server: Server, full: bool) -> None:
    """One address opens all that it may, and leaves the largest body unfinished on each."""
    almost = head(f"POST {server.posted}", f"content-length: {server.body_bytes}") + b" " * (server.body_bytes - 1)

    def push(connection: socket.socket) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
        connection.settimeout(0.5)
        with suppress(OSError):
            connection.sendall(almost)

    with ExitStack() as stack, ThreadPoolExecutor(128) as threads:
        crowd = [stack.enter_context(dial(server.port, source="127.0.0.2")) for _ in range(1024)]
        assert status_of(stack.enter_context(dial(server.port, source="127.0.0.2"))) == 0
        list(threads.map(push, crowd if full else crowd[:128]))
        assert Client(server.port).send(f"POST {server.posted}", b"{}".ljust(server.body_bytes)).status in (200, 400)


Check = Callable[[Server, bool], None]


def passes(server: Server, checks: Sequence[Check], full: bool) -> bool:
    failed = []
    with server.limited(f"--data={CAP_MIB << 20}"):
        bystander = traffic_for(server)[0]
        bystander.write()
        for one in checks:
            try:
                one(server, full)
                assert server.is_ready() and not bystander.lost()
            except (AssertionError, Refused, *GONE, WebSocketException):
                traceback.print_exc(limit=3)
                failed.append(one)
        outcome = f"failed {[one.__name__ for one in failed]}" if failed else "all refused"
        print(f"  {server.program}: {outcome}; peak {server.mib('VmHWM'):.0f} MiB")
    return not failed


def check(full: bool) -> None:
    plans: list[tuple[Server, Sequence[Check]]] = [
        (Relay(), [sizes, connections, *relay_limits.RATES]),
        (Relay(*relay_limits.LOWERED), [relay_limits.lowered_rates]),
        (Relay(*Relay.unlimited), [*relay_limits.SIZES, *hub_limits.CHECKS]),
        (Relay(*Relay.unlimited, "--max-storage-mib", "1", "--max-connections", "50"), relay_limits.CAPS),
        (Node(), [sizes, connections, *node_limits.DEFAULTS]),
        (Node(*Node.unlimited, "--max-storage-mib", "2"), node_limits.CAPS),
        (Agent(), [sizes, connections, *agent_limits.CHECKS]),
    ]
    with ThreadPoolExecutor(len(plans)) as threads:
        assert all([*threads.map(lambda plan: passes(plan[0], plan[1], full), plans)])
