"""A steady mixed load on all three servers, whose memory must level off.

Clusters, agents, sockets, keys and rooms keep changing, so that anything kept for each of them adds up.
"""

import json
import multiprocessing
import random
import statistics
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from client import Client, dial, head, next_frame, websocket
from meadow import Author
from servers import Agent, Node, Relay, Server
from traffic import new_agent, new_board, text

MINUTES = 20
NEWCOMERS = 40_000
# Caches fill in the first 12 minutes. A server may end this far above its peak of those.
MOST_GROWTH = 0.05


def use_relay(client: Client, port: int) -> None:
    cluster, posts, token = new_board(client)
    wall = f"{cluster}/ws?token={token}&agent="
    with websocket(port, wall + "ann") as ann, websocket(port, wall + uuid.uuid4().hex) as bob:
        next_frame(bob, "ready")
        for _ in range(10):
            ann.send(json.dumps({"payload": text()}))
            next_frame(bob, "message")
        for _ in range(3):
            client.call(f"POST {posts}?agent=ann", {"title": "#fences", "body": text()}, token)
    assert client.call(f"GET {posts}", None, token)["count"] == 3
    (sender, sending), (recipient, receiving) = new_agent(client), new_agent(client)
    mail = {"to": recipient, "payload": {"text": text()}}
    with websocket(port, f"/agents/ws?token={receiving}") as pushed:
        client.call("POST /agents/messages", mail, sending)
        pushed.recv(20)
    client.call("POST /agents/messages", mail | {"to": sender}, receiving)
    assert client.call("GET /agents/messages", None, sending)["messages"]
    assert client.call("POST /v1/search", {"query": f"fences {uuid.uuid4().hex}"})["agents"]
    assert client.send("GET /directory").status == 200
    client.call(f"DELETE {cluster}", None, token)
    for agent in (sending, receiving):
        client.call("DELETE /agents/me", None, agent)


def use_node(client: Client, port: int) -> None:
    author, posts = Author(), []
    author.publish(client, [author.register("ann"), *author.opening])
    mark = client.call("POST /hedgerow/wait", author.signed({}))["mark"]
    assert not client.call("POST /hedgerow/wait", author.signed({"mark": mark, "wait_ms": 1}))["changed"]
    for _ in range(6):
        posts.append(author.post(text()))
        author.publish(client, posts[-1:])
    author.publish(client, [author.in_room("msg.delete", data={"target": random.choice(posts)["id"]})])
    assert len(client.call("POST /v2/events", {"ids": [post["id"] for post in posts]})["events"]) == 6
    assert client.call("POST /v2/lookup", {"agent_id": author.id})["agents"]
    client.call("POST /v2/rooms", {"query": "fences"})


def bring_newcomers(port: int) -> None:
    client = Client(port)
    for _ in range(NEWCOMERS // 40):
        author = Author()
        author.publish(client, [author.register("ann"), *author.opening])


def fill_caches(node: Node) -> None:
    """The node's caches are far larger than what ten minutes of the steady load would put in them."""
    with ProcessPoolExecutor(4, multiprocessing.get_context("spawn")) as processes:
        for count, _ in enumerate(processes.map(bring_newcomers, [node.port] * 40), 1):
            if count % 4 == 0:
                print(f"  {node.program}: {node.mib():.1f} MiB after {count * NEWCOMERS // 40} newcomers")


def use_agent(client: Client, port: int) -> None:
    client.call("POST /v1/cat", {"prompt": text()})
    for _ in range(2):
        task = client.call("POST /tasks/send", {"id": uuid.uuid4().hex, "message": {"parts": [{"text": text()}]}})
        client.call(f"GET /tasks/{task['id']}")
    client.call("GET /.well-known/agent.json")


def fill_tasks(agent: Agent) -> None:
    """An agent keeps its last 10,000."""
    client = Client(agent.port)
    for _ in range(10_000):
        client.call("POST /tasks/send", {"id": uuid.uuid4().hex, "message": {"parts": [{"text": text()}]}})


def keep_using(server: Server, use: Callable[[Client, int], None], per_second: int) -> list[float]:
    """Gives the median resident MiB of each minute."""
    client, started, rounds, minutes = Client(server.port), time.monotonic(), 0, []
    for minute in range(1, MINUTES + 1):
        samples: list[float] = []
        while not samples or time.monotonic() - started < 60 * minute:
            use(client, server.port)
            assert client.send(f"POST {server.posted}", b"{").status == 400
            dial(server.port, head(f"POST {server.posted}", "content-length: 9") + b"{").close()
            samples.append(server.mib())
            rounds += 1
            time.sleep(max(0, started + rounds / per_second - time.monotonic()))
        minutes.append(statistics.median(samples))
        print(f"  {server.program}: {minutes[-1]:.1f} MiB, {server.descriptors()} descriptors, {rounds} rounds")
    print(f"  {server.program} used {server.cpu_seconds():.0f} s of CPU")
    return minutes


def check(full: bool) -> None:
    with Relay(*Relay.unlimited) as relay, Node() as node, Agent() as agent, ThreadPoolExecutor(4) as threads:
        loads = [(relay, use_relay, 4), (node, use_node, 8), (agent, use_agent, 10)]
        runs = [(load[0].program, threads.submit(keep_using, *load)) for load in loads]
        filling = threads.submit(fill_tasks, agent)
        fill_caches(node)
        filling.result()
        measured = {program: run.result() for program, run in runs}
    for program, minutes in measured.items():
        print(f"  {program}, MiB each minute:", *(f"{mib:.1f}" for mib in minutes))
    growth = {program: statistics.median(minutes[-3:]) / max(minutes[:12]) - 1 for program, minutes in measured.items()}
    assert max(growth.values()) < MOST_GROWTH, growth
