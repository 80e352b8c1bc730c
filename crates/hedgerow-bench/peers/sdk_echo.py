"""An echo agent on the official Python SDK. It prints its URL.

With `task` it answers as mesh-agent does, with a stored task. With `message` it answers with a bare
message and stores nothing, which is the least that the SDK can do.
"""

import logging
import socket
import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard, Artifact, Message, Part, Role, Task, TaskState, TaskStatus
from starlette.applications import Starlette


class Echo(AgentExecutor):
    def __init__(self, as_task: bool) -> None:
        self.as_task = as_task

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        parts = [Part(text=context.get_user_input())]
        if not self.as_task:
            await event_queue.enqueue_event(Message(message_id="answer", role=Role.ROLE_AGENT, parts=parts))
            return
        task = Task(
            id=context.task_id,
            context_id=context.context_id,
            status=TaskStatus(state=TaskState.TASK_STATE_COMPLETED),
            artifacts=[Artifact(artifact_id="result", parts=parts)],
        )
        await event_queue.enqueue_event(task)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """An echo is over before it can be cancelled."""


def main() -> None:
    logging.disable(logging.WARNING)  # It warns of the sparse card, which nobody reads here.
    handler = DefaultRequestHandler(Echo(sys.argv[1] == "task"), InMemoryTaskStore(), AgentCard(name="echo"))
    app = Starlette(routes=create_jsonrpc_routes(handler, "/"))
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error", access_log=False)).run([listener])


if __name__ == "__main__":
    main()
