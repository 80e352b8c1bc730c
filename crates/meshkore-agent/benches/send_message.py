"""A2A 1.0 SendMessage to an echo skill: calls for each second of the server's CPU time. Linux only.

pip install 'a2a-sdk[http-server]' uvicorn uvloop httptools
python send_message.py path/to/release/mesh-agent
"""

import json
import os
import re
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CONNECTIONS = 32
WARM_UP_SECS = 0.5
MEASURED_SECS = 2.0
ROUNDS = 3
TEXT_BYTES = (64, 16_384)


def cpu_secs(pid: int) -> float:
    """User and system time of all of a process's threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def request(text: str) -> bytes:
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}
    params = {"message": message, "configuration": {"historyLength": 0}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params})
    head = "POST / HTTP/1.1\r\nhost: agent\r\na2a-version: 1.0\r\ncontent-type: application/json\r\n"
    return f"{head}content-length: {len(body)}\r\n\r\n{body}".encode()


def load(port: int, text: str, seconds: float) -> int:
    """Keeps one call in flight on each connection, checks every answer, and counts them."""
    call, echo, done, end = request(text), text.encode(), 0, time.monotonic() + seconds
    with selectors.DefaultSelector() as selector:
        for _ in range(CONNECTIONS):
            connection = socket.create_connection(("127.0.0.1", port))
            selector.register(connection, selectors.EVENT_READ, (connection, bytearray()))
            connection.sendall(call)
        while selector.get_map():
            for key, _events in selector.select():
                connection, answer = key.data
                received = connection.recv(1 << 16)
                assert received, "the server hung up"
                answer += received
                length = re.search(rb"content-length: (\d+)\r\n", answer)
                body = answer.partition(b"\r\n\r\n")[2]
                if length is None or len(body) < int(length[1]):
                    continue
                assert b'"result"' in body and echo in body, bytes(answer[:500])
                answer.clear()
                done += 1
                if time.monotonic() < end:
                    connection.sendall(call)
                else:
                    selector.unregister(connection)
                    connection.close()
    return done


def measure(command: list[str], text: str) -> float:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = re.search(r"http://[\d.]+:(\d+)", server.stdout.readline())
            assert address is not None, "the server did not start"
            load(int(address[1]), text, WARM_UP_SECS)
            before = cpu_secs(server.pid)
            calls = load(int(address[1]), text, MEASURED_SECS)
            return calls / (cpu_secs(server.pid) - before)
        finally:
            server.kill()


def main(binary: str, home: str) -> None:
    peer = [sys.executable, str(Path(__file__).with_name("sdk_echo.py"))]
    servers = {
        "mesh-agent": [binary, "--home", home, "serve", "--listen", "127.0.0.1:0"],
        "a2a-sdk, task": [*peer, "task"],
        "a2a-sdk, message": [*peer, "message"],
    }
    for size in TEXT_BYTES:
        text = ("lorem ipsum " * size)[:size]
        rounds = [[measure(command, text) for command in servers.values()] for _ in range(ROUNDS)]
        ours, *peers = rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
        figures = "; ".join(f"{name} {rate:,.0f}" for name, rate in zip(servers, rates, strict=True))
        print(f"{size} bytes: {figures}; {ours / max(peers):.1f}x the faster peer", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], scratch)
