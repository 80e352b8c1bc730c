"""a2a-sdk 0.3.x reads the card, sends, streams and cancels. Usage: client_0_3.py URL"""

import asyncio
import os
import sys
import uuid
from collections.abc import AsyncIterator

import httpx
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.types import DataPart, Message, Part, Role, Task, TaskIdParams, TaskQueryParams, TaskState, TextPart


async def send(client: Client, skill: str) -> AsyncIterator[Task]:
    """The task, as the client has put it together after each event."""
    parts = [Part(root=TextPart(text="hello"))]
    message = Message(message_id=str(uuid.uuid4()), role=Role.user, parts=parts, metadata={"skill": skill})
    async for event in client.send_message(message):
        assert not isinstance(event, Message), event
        yield event[0].model_copy(deep=True)


def result(task: Task) -> list[object]:
    return [part.root for artifact in task.artifacts or [] for part in artifact.parts]


async def check(url: str, http: httpx.AsyncClient) -> None:
    card = await A2ACardResolver(http, url).get_agent_card()
    assert [skill.id for skill in card.skills] == ["echo", "lines", "hang"], card
    plain, streaming = [
        ClientFactory(ClientConfig(streaming=on, httpx_client=http)).create(card) for on in (False, True)
    ]

    [task] = [task async for task in send(plain, "echo")]
    assert task.status.state == TaskState.completed and result(task) == [DataPart(data={"prompt": "hello"})], task

    tasks = [task async for task in send(streaming, "lines")]
    assert tasks[0].status.state == TaskState.working, tasks
    assert tasks[-1].status.state == TaskState.completed and result(tasks[-1]) == [TextPart(text="one\ntwo")], tasks

    # This skill ends only when it is cancelled, so its first line must come while it runs.
    async for task in send(streaming, "hang"):
        if task.status.state == TaskState.working and result(task) == [TextPart(text="started\n")]:
            cancelled = await plain.cancel_task(TaskIdParams(id=task.id))
            assert cancelled.status.state == TaskState.canceled, cancelled
    assert task.status.state == TaskState.canceled, task
    assert (await plain.get_task(TaskQueryParams(id=task.id))).status.state == TaskState.canceled
    print("a2a-sdk 0.3.x: card, send, stream and cancel work")


async def main(url: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['AGENT_TOKEN']}"}
    async with httpx.AsyncClient(headers=headers, timeout=20, trust_env=False) as http:
        await check(url, http)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
