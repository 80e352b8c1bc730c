"""a2a-sdk 1.x reads the card, sends, streams and cancels, over each binding. Usage: client_1.py URL"""

import asyncio
import os
import sys
import uuid

import httpx
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.types import CancelTaskRequest, GetTaskRequest, Message, Part, Role, SendMessageRequest, TaskState


def request(skill: str) -> SendMessageRequest:
    message = Message(message_id=str(uuid.uuid4()), role=Role.ROLE_USER, parts=[Part(text="hello")])
    return SendMessageRequest(message=message, metadata={"skill": skill})


async def check(url: str, binding: str, http: httpx.AsyncClient) -> None:
    card = await A2ACardResolver(http, url).get_agent_card()
    assert [skill.id for skill in card.skills] == ["echo", "lines", "hang"], card
    assert card.security_schemes["bearer"].http_auth_security_scheme.scheme == "bearer", card
    plain, streaming = [
        await create_client(card, ClientConfig(streaming=on, httpx_client=http, supported_protocol_bindings=[binding]))
        for on in (False, True)
    ]

    [answer] = [event async for event in plain.send_message(request("echo"))]
    assert answer.task.status.state == TaskState.TASK_STATE_COMPLETED, answer
    assert answer.task.artifacts[0].parts[0].data.struct_value["prompt"] == "hello", answer

    events = [event async for event in streaming.send_message(request("lines"))]
    text = ""
    for update in (event.artifact_update for event in events[1:-1]):
        text = (text if update.append else "") + update.artifact.parts[0].text
    assert events[0].HasField("task") and text == "one\ntwo", events
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED, events

    # This skill ends only when it is cancelled, so its first line must come while it runs.
    events = []
    async for event in streaming.send_message(request("hang")):
        events.append(event)
        if event.task.artifacts or event.HasField("artifact_update"):
            task = await plain.cancel_task(CancelTaskRequest(id=events[0].task.id))
            assert task.status.state == TaskState.TASK_STATE_CANCELED, task
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_CANCELED, events
    task = await plain.get_task(GetTaskRequest(id=events[0].task.id))
    assert task.status.state == TaskState.TASK_STATE_CANCELED, task
    print(f"a2a-sdk 1.x over {binding}: card, send, stream and cancel work")


async def main(url: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['AGENT_TOKEN']}"}
    async with httpx.AsyncClient(headers=headers, timeout=20, trust_env=False) as http:
        for binding in ("JSONRPC", "HTTP+JSON"):
            await check(url, binding, http)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
