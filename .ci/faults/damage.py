"""Damaged files: the server names the file and the cause, and neither serves the damage nor adds to it."""

import random
import shutil
import signal
import subprocess
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from client import GONE, Client, Refused
from servers import Agent, Node, Relay, Server, scratch
from services import wait_until
from traffic import Traffic, traffic_for
from websockets.exceptions import WebSocketException

PAGE = 4096
Harm = Callable[[bytes], bytes]


def overwrite(at: int, new: bytes) -> Harm:
    return lambda old: old[:at] + new + old[at + len(new) :]


def invert(at: int, count: int) -> Harm:
    return lambda old: overwrite(at, bytes(byte ^ 0xFF for byte in old[at : at + count]))(old)


def contents(folder: Path) -> dict[str, bytes]:
    """The index of the log is rebuilt at each start, and an empty log is none."""
    files = [file for file in folder.iterdir() if not file.name.endswith("-shm")]
    return {file.name: file.read_bytes() for file in files if file.stat().st_size}


def outcome(server: Server, traffic: list[Traffic], source: Path, name: str, harm: Harm) -> str:
    shutil.rmtree(server.data)
    shutil.copytree(source, server.data)
    (server.data / name).write_bytes(harm((source / name).read_bytes()))
    before = contents(server.data)
    if said := server.failure_to_start():
        assert name in said and said.count("\n") == 1, said
        assert "damaged" in said or "not a database" in said, said
        # A node that gets some way has recorded its start in a new log.
        assert contents(server.data).items() >= before.items(), f"it changed the files: {said}"
        return "refused to start"
    try:
        return "served wrong data" if any(one.lost() for one in traffic) else "unharmed"
    except (Refused, WebSocketException, *GONE):
        assert f"{name} is damaged" in server.log.read_text(), server.log.read_text()
        wait_until(lambda: Client(server.port).send(f"GET {server.health}").status != 200, "the health route to fail")
        return "failed the reads"
    finally:
        server.__exit__(None)


def check_store(server: Relay | Node, full: bool) -> None:
    crashed, stopped, file, log = scratch() / "crashed", scratch() / "stopped", server.file, f"{server.file}-wal"
    with server:
        traffic = traffic_for(server)
        for one in traffic * 10:
            one.write()
        server.kill()
        shutil.copytree(server.data, crashed)
        server.start()
        server.kill(signal.SIGTERM)
        shutil.copytree(server.data, stopped)

    chance, size = random.Random(1), (stopped / file).stat().st_size
    certain: dict[str, tuple[Path, str, Harm]] = {
        "a garbage header": (stopped, file, overwrite(0, chance.randbytes(100))),
        "a garbage schema": (stopped, file, invert(100, 200)),
        "half the file": (stopped, file, lambda old: old[: size // 2]),
        "the last bytes gone": (stopped, file, lambda old: old[:-1000]),
        "an empty file beside its log": (crashed, file, lambda _: b""),
        "a garbage header of the log": (crashed, log, overwrite(0, chance.randbytes(32))),
        "a flipped byte in the log": (crashed, log, invert((crashed / log).stat().st_size // 2, 1)),
        "a zeroed page of the log": (crashed, log, overwrite(3 * PAGE, bytes(PAGE))),
    }
    for what, case in certain.items():
        assert (found := outcome(server, traffic, *case)) == "refused to start", f"{what}: {found}"
    assert outcome(server, traffic, crashed, log, lambda old: old + chance.randbytes(5000)) == "unharmed"

    pages = range(PAGE, size, PAGE) if full else chance.sample(range(PAGE, size, PAGE), 2)
    harms = [harm for at in pages for harm in (overwrite(at, bytes(PAGE)), invert(at, PAGE))]
    outcomes = Counter(outcome(server, traffic, stopped, file, harm) for harm in harms)
    print(f"  {server.program}: {len(certain)} damaged files refused; pages zeroed or inverted: {dict(outcomes)}")
    assert not outcomes["served wrong data"]


def check_home() -> None:
    """The agent's home holds its keys, which it must not replace with new ones."""
    with Relay() as hub:
        agent = Agent("--hub", f"http://127.0.0.1:{hub.port}")
        subprocess.run([agent.command[0], "token"], check=True, capture_output=True, env=agent.options["env"])
        files = list(agent.data.glob("*.json"))
        assert files
        for file in files:
            whole = file.read_bytes()
            for damaged in (whole[: len(whole) // 2], bytes(len(whole))):
                file.write_bytes(damaged)
                with_harm = agent.failure_to_start()
                agent.kill()
                assert with_harm and file.name in with_harm and file.read_bytes() == damaged, with_harm
            file.write_bytes(whole)


def check(full: bool) -> None:
    check_store(Relay(*Relay.unlimited), full)
    check_store(Node(*Node.unlimited), full)
    check_home()
