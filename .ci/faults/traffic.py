"""Clients that write, remember what was acknowledged, and can ask for it again. Each is for one thread."""

import itertools
import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable

from client import Client, next_frame, websocket
from meadow import Author
from servers import Agent, Node, Relay, Server


def text() -> str:
    """About 1 KB that is like no other."""
    return f"é{uuid.uuid4().hex} " * 30


class Traffic(ABC):
    def __init__(self, server: Server) -> None:
        self.port, self.client = server.port, Client(server.port)
        self.acknowledged: dict[str, str] = {}
        self.writes = 0

    @abstractmethod
    def write(self) -> None: ...

    @abstractmethod
    def stored(self, since: int) -> dict[str, str]:
        """What the server has: at least that which it should have of `acknowledged`, from that index on."""

    def lost(self, since: int = 0) -> list[str]:
        self.client.connection.close()
        stored = self.stored(since)
        expected = itertools.islice(self.acknowledged.items(), since, None)
        return [name for name, content in expected if stored.get(name) != content]


def new_board(client: Client) -> tuple[str, str, str]:
    """The paths of a new cluster and of its board's posts, and the admin token."""
    cluster = client.call("POST /v1/clusters", {"name": "faults"})
    path, token = f"/v1/clusters/{cluster['cluster_id']}", cluster["admin_token"]
    client.call(f"PATCH {path}", {"boards_enabled": True}, token)
    return path, f"{path}/boards/{client.call(f'POST {path}/boards', {'slug': 'b'}, token)['id']}/posts", token


def new_agent(client: Client) -> tuple[str, str]:
    """Its id and token."""
    agent = client.call("POST /agents/register", {"agent_id": uuid.uuid4().hex, "description": "mends fences"})
    return agent["agent_id"], agent["token"]


class Posts(Traffic):
    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.boards: list[tuple[str, str, str]] = []

    def write(self) -> None:
        if len(self.acknowledged) // 200 == len(self.boards):
            self.boards.append(new_board(self.client))
        (_, posts, token), body = self.boards[-1], text().strip()
        post = self.client.call(f"POST {posts}?agent=ann", {"title": "t", "body": body}, token)
        self.acknowledged[post["id"]] = body

    def stored(self, since: int) -> dict[str, str]:
        lists = [self.client.call(f"GET {posts}", None, token) for _, posts, token in self.boards[since // 200 :]]
        return {post["id"]: post["body"] for found in lists for post in found["posts"]}


class Mail(Traffic):
    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.inboxes: list[tuple[str, str]] = []

    def write(self) -> None:
        if len(self.acknowledged) // 200 == len(self.inboxes):
            self.inboxes.append(new_agent(self.client))
        (agent, token), body = self.inboxes[-1], text()
        sent = self.client.call("POST /agents/messages", {"to": agent, "payload": {"text": body}}, token)
        self.acknowledged[sent["message_id"]] = body

    def stored(self, since: int) -> dict[str, str]:
        found: dict[str, str] = {}
        for _, token in self.inboxes[since // 200 :]:
            after = 0
            while (page := self.client.call(f"GET /agents/messages?since_id={after}", None, token))["messages"]:
                found |= {one["payload"]["_message_id"]: one["payload"]["text"] for one in page["messages"]}
                after = page["next_since_id"]
        return found


class Talk(Traffic):
    """A Wall stores nothing but its numbers, which must never go back."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        cluster, _, token = new_board(self.client)
        self.path, self.seq = f"{cluster}/ws?token={token}&agent=", 0

    def write(self) -> None:
        with websocket(self.port, self.path + "ann") as ann, websocket(self.port, self.path + "bob") as bob:
            next_frame(bob, "ready")
            for _ in range(5):
                ann.send(json.dumps({"payload": "hello"}))
                seq = next_frame(bob, "message")["seq"]
                assert seq > self.seq, f"seq went from {self.seq} to {seq}"
                self.seq, self.acknowledged[str(seq)] = seq, ""

    def stored(self, since: int) -> dict[str, str]:
        with websocket(self.port, self.path + "ann") as ann:
            sent = next_frame(ann, "ready")["sent"]
        return {seq: "" for seq in self.acknowledged if int(seq) <= sent}


class Events(Traffic):
    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self.author = Author()
        self.author.publish(self.client, self.author.opening)

    def write(self) -> None:
        event = self.author.post(text())
        self.author.publish(self.client, [event])
        self.acknowledged[event["id"]] = event["content"]

    def stored(self, since: int) -> dict[str, str]:
        ids = list(self.acknowledged)[since:]
        pages = [self.client.call("POST /v2/events", {"ids": ids[at : at + 100]}) for at in range(0, len(ids), 100)]
        return {event["id"]: event.get("content") for page in pages for event in page["events"]}


class Calls(Traffic):
    """An agent keeps nothing of a call."""

    def write(self) -> None:
        asked = {"prompt": text()}
        assert self.client.call("POST /v1/cat", asked) == asked

    def stored(self, since: int) -> dict[str, str]:
        return {}


KINDS: dict[type[Server], list[Callable[[Server], Traffic]]] = {
    Relay: [Posts, Mail, Talk],
    Node: [Events, Events, Events],
    Agent: [Calls],
}


def traffic_for(server: Server) -> list[Traffic]:
    return [kind(server) for kind in KINDS[type(server)]]


def assert_nothing_lost(traffic: list[Traffic]) -> int:
    """Says how much there was to lose."""
    for one in traffic:
        assert not (lost := one.lost()), f"{type(one).__name__} lost {len(lost)} of {len(one.acknowledged)}"
    return sum(len(one.acknowledged) for one in traffic)
