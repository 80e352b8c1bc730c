"""The limits of docs/relay.md, and the hub's rates. Each rate is used up by an address of its own."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress

from client import Client, dial, next_frame, refusal_after, upgrade, websocket
from servers import Server
from services import wait_until
from traffic import Talk, new_agent, new_board
from websockets.exceptions import ConnectionClosed

NOWHERE = "/v1/clusters/c_00000000000000000000"


# These three come back faster by default than a debug build on a busy machine can be asked.
LOWERED = ["--requests-per-minute", "60", "--sockets-per-minute", "30", "--writes-per-hour", "20"]


def use_up(client: Client, allowed: int, seconds: int, line: str, body: Callable[[int], object]) -> None:
    refusal = refusal_after(allowed, allowed / seconds, lambda count: client.send(line, body(count)))
    refusal.refused(429, "rate_limited")
    assert int(refusal.headers["retry-after"]) > 0


def lowered_rates(server: Server, full: bool) -> None:
    use_up(Client(server.port, "127.0.1.1"), 60, 60, "GET /v1/clusters", lambda _: None)
    use_up(Client(server.port, "127.0.1.2"), 20, 3600, "POST /v1/clusters", lambda _: {})
    statuses: list[bytes] = []
    while b"429" not in statuses:
        assert len(statuses) < 60
        with dial(server.port, upgrade(f"{NOWHERE}/ws?agent=ann"), "127.0.1.3") as connection:
            statuses.append(connection.recv(12)[9:])
    assert len(statuses) > 30


def rates(server: Server, full: bool) -> None:
    if not full:
        return
    use_up(Client(server.port, "127.0.1.1"), 500, 3600, "POST /v1/clusters", lambda _: {})
    use_up(Client(server.port, "127.0.1.2"), 500, 3600, "POST /agents", lambda count: {"agent_id": f"one{count}"})
    client = Client(server.port, "127.0.1.3")
    token, change = new_agent(Client(server.port))[1], b'{"status":"here"}'.ljust(256 << 10)
    refusal_after(256, 256 / 3600, lambda _: client.send("PATCH /agents/me", change, token)).refused(429)


def frame_rates(server: Server, full: bool) -> None:
    if not full:
        return
    for frame, allowed in [("hi", 5000), ("a" * 60_000, 170)]:
        with websocket(server.port, Talk(server).path + "ann") as ann:
            for _ in range(allowed * 3):
                ann.send(frame)
            for _ in range(allowed):
                assert next_frame(ann, "ack", "error")["kind"] == "ack"
            assert next_frame(ann, "error")["error"] == "rate_limited"


def boards(server: Server, full: bool) -> None:
    client = Client(server.port)
    cluster, posts, token = new_board(client)
    posting = f"POST {posts}?agent=ann"
    full_cluster = refusal_after(31, 0, lambda n: client.send(f"POST {cluster}/boards", {"slug": f"s{n}"}, token))
    full_cluster.refused(409, "quota_exceeded")
    client.send(posting, {"title": "é" * 201}, token).refused(422, "post_too_long")
    client.send(posting, {"title": "t", "body": "a" * 12_001}, token).refused(422, "post_too_long")
    client.send(posting, b"{}".ljust(65_537), token).refused(413, "body_too_large")
    if full:
        largest = {"title": "é" * 200, "body": "a" * 12_000}
        refusal_after(1000, 0, lambda _: client.send(posting, largest, token)).refused(409, "quota_exceeded")
        assert client.call(f"GET {posts}", None, token)["count"] == 1000


def frames(server: Server, full: bool) -> None:
    with websocket(server.port, Talk(server).path + "ann") as ann:
        ann.send("a" * 65_537)
        assert "too_large" in next_frame(ann, "ack", "error")["error"]
        with suppress(ConnectionClosed):
            ann.send("a" * ((1 << 20) + 1))
            next_frame(ann, "ack", "error")
        assert ann.close_code == 1009


def slow_readers(server: Server, full: bool) -> None:
    """They are dropped long before their silence would do it, and the speaker is never held up."""
    wall, gone = Talk(server).path, set[str]()
    with ExitStack() as stack:
        ann = stack.enter_context(websocket(server.port, wall + "ann"))
        for count in range(readers := 200 if full else 5):
            stack.enter_context(dial(server.port, upgrade(f"{wall}deaf{count}")))
            next_frame(ann, "presence")
        for _ in range(500):
            ann.send(json.dumps({"payload": "a" * 60_000}))
            while (frame := next_frame(ann, "ack", "presence"))["kind"] != "ack":
                gone |= {frame["agent"]} if frame["status"] == "offline" else set()
        assert len(gone) == readers, f"{len(gone)} of {readers} were dropped"


def storage(server: Server, full: bool) -> None:
    client, talk = Client(server.port), Talk(server)
    cluster, posts, token = new_board(client)
    post = {"title": "t", "body": "a" * 12_000}
    answers = [client.send(f"POST {posts}?agent=ann", post, token) for _ in range(100)]
    assert answers[40].status == 201
    answers[-1].refused(507, "storage_full")
    talk.write()
    client.call(f"DELETE {cluster}", None, token)
    new_board(client)


def all_connections(server: Server, full: bool) -> None:
    with ExitStack() as stack:
        crowd = [stack.enter_context(dial(server.port, source=f"127.0.2.{n + 1}")) for n in range(51)]
        crowd[-1].settimeout(3)
        assert crowd[-1].recv(1) == b""
    wait_until(server.is_ready, "room for a connection")


RATES = [rates, frame_rates]
SIZES = [boards, frames, slow_readers]
CAPS = [storage, all_connections]
