"""Two relays under load, while one of them, NATS and PostgreSQL die in turn."""

import asyncio
import itertools
import json
import signal
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from services import RELAY, Nats, Postgres, Relay, Service
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

COMMONS = "/v1/clusters/c_1b938b9ede1b436980e2"


async def call(relay: Service, line: str, body: object = None, token: str = "", key: str = "") -> tuple[int, Any]:
    """The status is 0 if there was no answer."""
    method, path = line.split()
    headers = {"authorization": f"Bearer {token}"} if token else {}
    headers |= {"idempotency-key": key} if key else {}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{relay.port}{path}", data, headers, method=method)

    def send() -> tuple[int, Any]:
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=20) as answer:
                return answer.status, json.load(answer)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)
        except (OSError, ValueError):
            return 0, None

    return await asyncio.to_thread(send)


async def within(seconds: float, what: str, is_so: Callable[[], Awaitable[bool]]) -> None:
    start = time.monotonic()
    while not await is_so():
        assert time.monotonic() - start < seconds, f"not within {seconds} s: {what}"
        await asyncio.sleep(0.05)
    print(f"  {what}: {time.monotonic() - start:.1f} s")


class Member:
    """Talks all the time, and connects again at once, to the next relay if it may move."""

    def __init__(self, name: str, cluster: str, relays: list[Relay]) -> None:
        self.name, self.cluster, self.relays = name, cluster, relays
        self.roster: set[str] | None = None
        self.heard = self.last_seq = self.sockets = 0

    async def run(self) -> None:
        for relay in itertools.cycle(self.relays):
            try:
                await self.attend(f"ws://127.0.0.1:{relay.port}/v1/clusters/{self.cluster}/ws?agent={self.name}")
            except (OSError, WebSocketException):
                self.roster = None
                await asyncio.sleep(0.05)

    async def attend(self, url: str) -> None:
        async with connect(url, proxy=None, open_timeout=2, close_timeout=0) as socket:
            ready = json.loads(await socket.recv())
            self.roster = set(ready["online"])
            self.sockets += 1
            talking = asyncio.create_task(self.talk(socket))
            try:
                await self.listen(socket, self.roster, ready["sent"])
            finally:
                talking.cancel()

    async def talk(self, socket: ClientConnection) -> None:
        with suppress(WebSocketException):
            while True:
                await socket.send(self.cluster)
                await asyncio.sleep(0.02)

    async def listen(self, socket: ClientConnection, roster: set[str], seq: int) -> None:
        """Each number is either a message or the ack of one's own, so a gap is something missed."""
        assert seq >= self.last_seq, "seq went back"
        while True:
            frame = json.loads(await asyncio.wait_for(socket.recv(), 12))
            seq += frame["kind"] in ("ack", "message")
            if frame["kind"] == "presence":
                (roster.add if frame["status"] == "online" else roster.discard)(frame["agent"])
            elif frame["kind"] == "message":
                assert frame["payload"] == self.cluster, "a message crossed clusters"
                assert frame["seq"] == seq, "an open socket missed something"
                self.last_seq = seq
                self.heard += 1


class Writer:
    """Posts and mails through both relays in turn, and keeps what was acknowledged."""

    def __init__(self, relays: list[Relay], posts: str, token: str) -> None:
        self.relays, self.posts, self.token = relays, posts, token
        self.posted: set[str] = set()
        self.mailed: set[str] = set()

    async def run(self) -> None:
        for count, relay in enumerate(itertools.cycle(self.relays)):
            status, post = await call(relay, f"POST {self.posts}?agent=ann", {"title": str(count)})
            assert status in (0, 201, 503), post
            self.posted |= {post["id"]} if status == 201 else set()
            status, queued = await call(relay, "POST /agents/messages", {"to": "ann", "payload": {}}, self.token)
            assert status in (0, 200, 429, 503), queued
            self.mailed |= {queued["message_id"]} if status == 200 else set()
            await asyncio.sleep(0.05)

    async def assert_all_kept(self, relay: Service) -> None:
        posts = (await call(relay, f"GET {self.posts}"))[1]["posts"]
        mail: list[str] = []
        while messages := (await call(relay, "GET /agents/messages", token=self.token))[1]["messages"]:
            mail += [message["payload"]["_message_id"] for message in messages]
        assert self.posted and self.posted <= {post["id"] for post in posts}, "an acknowledged post was lost"
        assert self.mailed and self.mailed <= set(mail), "an acknowledged message was lost"
        assert len(mail) == len(set(mail)), "a message came twice"
        print(f"  all {len(self.posted)} posts and {len(self.mailed)} messages are there")


async def new_writer(relays: list[Relay]) -> Writer:
    board = (await call(relays[0], f"GET {COMMONS}/boards"))[1]["boards"][0]["id"]
    token = (await call(relays[0], "POST /agents", {"agent_id": "ann"}))[1]["token"]
    return Writer(relays, f"{COMMONS}/boards/{board}/posts", token)


async def check_migration(postgres: Postgres, nats: Nats, folder: Path) -> None:
    database = postgres.new_database("migrated")

    def migrate(exit_code: int) -> bytes:
        command = [RELAY, "migrate", "--data", str(folder), "--database", database]
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode == exit_code, done.stderr
        return done.stderr

    alone, moved = Relay("--data", str(folder)), Relay("--database", database, "--nats", nats.url)
    with alone:
        writer = await new_writer([alone])
        writing = asyncio.create_task(writer.run())
        await within(20, "some data", lambda: asyncio.sleep(0, len(writer.mailed) > 5))
        writing.cancel()
        assert b"another relay is running" in migrate(1)
    assert b"agents: 1 of 1 rows" in migrate(0)
    assert b"new, empty one" in migrate(1)
    with moved:
        await writer.assert_all_kept(moved)


async def check_faults(postgres: Postgres, nats: Nats) -> None:
    flags = ["--database", postgres.new_database("faults"), "--nats", nats.url, "--no-rate-limits", "--drain-secs", "1"]
    first, second = Relay(*flags), Relay(*flags)
    with first, second:
        async with asyncio.TaskGroup() as group:
            writer = await new_writer([first, second])
            tasks, members = [group.create_task(writer.run())], list[Member]()

            async def rosters_are_true(without: str = "nobody") -> bool:
                """Of all members but those named `without`, which are taken to be gone."""
                left = [member for member in members if not member.name.startswith(without)]
                names = {
                    member.cluster: {other.name for other in left if other.cluster == member.cluster} for member in left
                }
                before = [member.heard for member in left]
                await asyncio.sleep(0.2)
                are_right = all(member.roster == names[member.cluster] - {member.name} for member in left)
                return are_right and all(member.heard > count for member, count in zip(left, before))

            async def health_is(status: int, naming: str = "") -> bool:
                answers = [await call(relay, "GET /health") for relay in (first, second)]
                return all(answer[0] == status and naming in str(answer[1]) for answer in answers)

            # One cluster is at home on each relay. Those named "tied" use only the first.
            for order in ([first, second], [second, first]):
                cluster = (await call(first, "POST /v1/clusters", {"visibility": "public"}))[1]["cluster_id"]
                for name, relays in [("ann", order), ("bob", order[::-1]), ("cy", [second]), ("tied", [first])]:
                    members.append(Member(name, cluster, relays))
                    tasks.append(group.create_task(members[-1].run()))
                    await within(20, f"{name} joins", lambda: asyncio.sleep(0, members[-1].roster is not None))
            await within(10, "rosters are true", rosters_are_true)

            bystander = members[6]
            for how in (signal.SIGKILL, signal.SIGTERM):
                print(f"a relay gets {how.name}")
                await asyncio.to_thread(first.kill, how)
                await within(10, "its members are offline or have moved", lambda: rosters_are_true("tied"))
                await asyncio.to_thread(first.start)
                await within(10, "rosters are true", rosters_are_true)
            assert bystander.sockets == 1, "a member that had nothing to do with that relay lost its socket"

            print("a relay freezes")
            assert first.process
            first.process.send_signal(signal.SIGSTOP)
            await within(
                10, "its members are offline", lambda: asyncio.sleep(0, "tied" not in (bystander.roster or ["tied"]))
            )
            first.process.send_signal(signal.SIGCONT)
            await within(20, "rosters are true", rosters_are_true)

            for name, service in [("NATS", nats), ("PostgreSQL", postgres)]:
                print(f"{name} dies")
                await asyncio.to_thread(service.kill)
                await within(10, "health says so", partial(health_is, 503, name))
                await asyncio.sleep(1)
                await asyncio.to_thread(service.start)
                await within(10, "health is back", lambda: health_is(200))
                await within(15, "rosters are true", rosters_are_true)

            for task in tasks:
                task.cancel()
        await writer.assert_all_kept(second)
