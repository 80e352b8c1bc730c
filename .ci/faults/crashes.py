"""kill -9 under load: the server starts again, with everything that it acknowledged."""

import random
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from client import GONE
from servers import Agent, Node, Relay, Server
from services import wait_until
from traffic import Traffic, assert_nothing_lost, traffic_for
from websockets.exceptions import WebSocketException


def write_until_gone(traffic: Traffic) -> None:
    with suppress(*GONE, WebSocketException):
        while True:
            traffic.write()
            traffic.writes += 1


def is_under_way(traffic: Traffic, writes_before: int, writer: Future[None]) -> bool:
    return traffic.writes > writes_before or writer.done()


def crash_under_load(server: Server, traffic: list[Traffic], seconds: float) -> None:
    before = [one.writes for one in traffic]
    with ThreadPoolExecutor(len(traffic)) as threads:
        writers = [threads.submit(write_until_gone, one) for one in traffic]
        # Timed from when all are under way, so that a busy machine does not make it a crash at rest.
        wait_until(lambda: all(map(is_under_way, traffic, before, writers)), "the load")
        time.sleep(seconds)
        ended_early = any(writer.done() for writer in writers)
        server.kill()
        for writer in writers:
            writer.result()
        assert not ended_early, "a client was cut off before the crash"


def check(full: bool) -> None:
    cycles, chance = 200 if full else 4, random.Random(1)
    for server in [Relay(*Relay.unlimited), Node(*Node.unlimited), Agent()]:
        with server:
            traffic = traffic_for(server)
            for one in traffic:
                one.write()
            for cycle in range(cycles):
                before = [len(one.acknowledged) for one in traffic]
                crash_under_load(server, traffic, chance.uniform(0, 0.1))
                if cycle % 4 == 0:
                    crash_while_starting(server, chance.uniform(0, 0.05))
                server.start()
                for one, since in zip(traffic, before):
                    assert not one.lost(since), f"{type(one).__name__} lost something in cycle {cycle}"
            print(f"  {server.program}: {cycles} crashes, {assert_nothing_lost(traffic)} acknowledged, none lost")


def crash_while_starting(server: Server, seconds: float) -> None:
    server.spawn()
    time.sleep(seconds)
    server.kill()
