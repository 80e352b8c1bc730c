"""The limits of docs/agent.md."""

from concurrent.futures import ThreadPoolExecutor

from client import Client
from servers import Server


def skills(server: Server, full: bool) -> None:
    Client(server.port).send("POST /v1/babble", {}).refused(502, "output_too_large")
    with ThreadPoolExecutor(80) as threads:
        answers = list(threads.map(lambda _: Client(server.port).send("POST /v1/hang", {}), range(80)))
    # Four run and 64 wait, each for as long as a call may run.
    assert sum(answer.status == 429 and answer.seconds < 1.5 for answer in answers) == 12
    assert {answer.status for answer in answers} == {429, 504} and max(answer.seconds for answer in answers) < 7


def tasks(server: Server, full: bool) -> None:
    """Together they are more than what is kept."""
    if not full:
        return
    client, message = Client(server.port), {"parts": [{"text": "a" * 900_000}]}
    ids = [client.call("POST /tasks/send", {"id": f"task{n}", "message": message})["id"] for n in range(120)]
    client.call(f"GET /tasks/{ids[-1]}")
    client.send(f"GET /tasks/{ids[0]}").refused(404)


CHECKS = [skills, tasks]
