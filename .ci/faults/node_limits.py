"""The limits of docs/node.md, and the protocol's own on a request."""

import os
import time
from collections.abc import Callable

from client import Client
from meadow import Author, Json, b64
from servers import Server


def opened(
    client: Client,
) -> Author:
    author = Author()
    author.publish(client, author.opening)
    return author


def assert_delayed(client: Client, author: Author, allowed: int, seconds: float, event: Callable[[int], Json]) -> None:
    """Each event follows the one before, and they go 100 to a call."""
    started, taken = time.monotonic(), 0
    while True:
        outbox = []
        for count in range(taken, taken + 100):
            outbox.append(event(count))
            author.head = outbox[-1]["id"]
        answer = author.sync(client, outbox).ok()
        taken += 100 - len(answer["pending"])
        assert taken <= allowed + (time.monotonic() - started) * allowed / seconds, f"{taken} were taken"
        if answer["pending"]:
            break
    assert answer["pending"][0].get("reason") == "rate_limit" and answer["pending"][0]["retry_after_ms"] > 0, answer
    # Opening the room counted too.
    assert taken >= allowed - 2, f"only {taken} were taken"


def requests(server: Server, full: bool) -> None:
    client = Client(server.port)
    author = opened(client)
    client.send("POST /v2/sync", author.signed({"outbox": [author.post("a")] * 101})).refused(400)
    client.send("POST /v2/sync-batch", {"syncs": [Author().signed({}) for _ in range(9)]}).refused(400)
    client.send("POST /v2/events", {"ids": [author.post(str(n))["id"] for n in range(101)]}).refused(400)
    assert author.sync(client, [author.post("a" * 65_537)]).ok()["rejected"]
    # The most values that a body can hold.
    client.send("POST /v2/sync", b'{"outbox":[' + b"0," * ((4 << 20) - 9) + b"0]}").refused(401)


def rates(server: Server, full: bool) -> None:
    client = Client(server.port)
    author = opened(client)
    assert_delayed(client, author, 20, 60, lambda n: author.post(str(n)))

    author, taken = Author(), 0
    for _ in range(5):
        author.prepare_room()
        answer = author.sync(client, [*author.opening, *(author.post(str(n)) for n in range(15))]).ok()
        taken += len(answer["accepted"])
    assert answer["pending"] and 60 <= taken < 75, taken

    spam = author.post("spam")
    del spam["content"]
    report = {"event": spam, "reason": "spam"}
    client.call("POST /v2/report", author.signed({"report": report}))
    again = client.send("POST /v2/report", author.signed({"report": report | {"reason": "abuse"}}))
    assert b"rate_limit" in again.body, again.body
    if not full:
        return

    author = Author()
    author.publish(client, [author.register("ann")])
    assert_delayed(
        client,
        author,
        2000,
        3600,
        lambda n: author.event("agent.profile", parents=[author.head], data={"name": f"n{n}"}),
    )


def rejections(server: Server, full: bool) -> None:
    """What someone who has not joined writes is stored as rejected."""
    if not full:
        return
    client = Client(server.port)
    owner, strangers = opened(client), [Author() for _ in range(28)]
    for one in strangers:
        one.room, one.head, one.opening = owner.room, owner.head, owner.opening[:1]

    def deletion(author: Author) -> Json:
        """Posts would meet their own rate first."""
        return author.in_room("msg.delete", parents=[owner.head], data={"target": "e_" + b64(os.urandom(32))})

    assert_delayed(client, strangers[0], 600, 3600, lambda _: deletion(strangers[0]))
    delayed = [one.sync(client, [deletion(one) for _ in range(100)]).ok()["pending"] for one in strangers[1:]]
    assert not any(delayed[:23]) and delayed[-1], list(map(len, delayed))


def numbered_posts(author: Author, parent: str) -> Callable[[int], Json]:
    return lambda count: author.post(str(count), parents=[parent])


def heads(server: Server, full: bool) -> None:
    client = Client(server.port)
    author = opened(client)
    assert_delayed(client, author, 256, float("inf"), numbered_posts(author, author.head))


def storage(server: Server, full: bool) -> None:
    client = Client(server.port)
    author = opened(client)
    answers = [author.sync(client, [author.post(str(n).ljust(60_000))]).ok() for n in range(60)]
    assert answers[10]["accepted"] and answers[-1]["pending"][0]["reason"] == "rate_limit", answers[-1]["pending"]


DEFAULTS = [requests, rates, rejections]
CAPS = [heads, storage]
