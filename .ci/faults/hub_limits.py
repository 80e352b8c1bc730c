"""The fixed limits of docs/hub.md."""

import json
from contextlib import suppress

from client import Client, refusal_after, websocket
from servers import Server
from traffic import new_agent
from websockets.exceptions import ConnectionClosed


def nested(levels: int) -> object:
    return json.loads('{"a":' * levels + "1" + "}" * levels)


def profiles(server: Server, full: bool) -> None:
    client = Client(server.port)
    agent, token = new_agent(client)
    for name in ("ab", "a" * 65, "a b"):
        client.send("POST /agents", {"agent_id": name}).refused(400, "agent_id")
    client.send("POST /agents", {"agent_id": agent.upper()}).refused(409)
    for field, value in [
        ("description", "é" * 501),
        ("status", "é" * 201),
        ("capabilities", [f"c{n}" for n in range(13)]),
        ("capabilities", ["é" * 51]),
        ("endpoint", f"http://127.0.0.1:{server.port}/".ljust(2049, "a")),
        ("agent_card", {"a": "a" * 16_384}),
        ("agent_card", nested(17)),
    ]:
        client.send("PATCH /agents/me", {field: value}, token).refused(400, field)
    client.call("DELETE /agents/me", None, token)
    client.send("POST /agents", {"agent_id": agent}).refused(409)


def mail(server: Server, full: bool) -> None:
    client, sending = Client(server.port), "POST /agents/messages"
    (_, token), (to, theirs) = new_agent(client), new_agent(client)
    client.send(sending, {"to": to, "payload": {"a": "a" * 65_536}}, token).refused(413)
    client.send(sending, {"to": to, "payload": nested(101)}, token).refused(400)
    with websocket(server.port, f"/agents/ws?token={token}") as socket:
        with suppress(ConnectionClosed):
            socket.send(" " * 262_145)
            socket.recv(3)
        assert socket.close_code == 1009
    if not full:
        return

    def fill_inbox(size: int) -> None:
        message = {"to": to, "payload": {"a": "a" * size}}
        refusal_after(500, 0, lambda _: client.send(sending, message, token)).refused(429, "inbox_full")

    for size in (65_000, 1, 1):
        fill_inbox(size)
        while taken := len(client.call("GET /agents/messages", None, theirs)["messages"]):
            assert taken <= 100
    assert len(client.call(f"GET /agents/messages/{to}/history?limit=999", None, token)) == 200
    receipts = iter(lambda: len(client.call("GET /agents/messages", None, token)["receipts"]), 0)
    assert sum(receipts) == 1000


def channels(server: Server, full: bool) -> None:
    if not full:
        return
    client = Client(server.port)
    token = new_agent(client)[1]
    channel = client.call("POST /agents/channels", {"name": "first"}, token)["channel_id"]
    refusal_after(255, 0, lambda n: client.send("POST /agents/channels", {"name": f"c{n}"}, token)).refused(409)
    inviting = {"channel_id": channel, "max_uses": 1000}
    nonce = client.call("POST /agents/invites", inviting, token)["nonce"]
    refusal_after(255, 0, lambda _: client.send("POST /agents/invites", inviting, token)).refused(409)
    refusal_after(255, 0, lambda _: client.send(f"POST /join/{nonce}", {}, new_agent(client)[1])).refused(409)
    assert client.call("POST /v1/search", {"query": "fences", "filters": {"limit": 999}})["count"] == 50


CHECKS = [profiles, mail, channels]
