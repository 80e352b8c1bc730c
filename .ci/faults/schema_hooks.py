"""Takes generated requests past the door: signs them, gives them tokens, and points them at things that exist."""

import os
import re
from contextlib import suppress
from typing import Any

import schemathesis  # type: ignore[import-not-found, unused-ignore]
from client import Client
from meadow import Author
from schemas import CALLED, without_called
from traffic import new_agent, new_board

PROGRAM, PORT = os.environ["SERVER"].split()
CLIENT, AUTHOR = Client(int(PORT)), Author()
# A value of another form is being tried as an invalid one, and stays.
FORMS = {"board": "b_[0-9a-f]{16}", "post": "p_[0-9a-f]{16}", "agent": "[A-Za-z0-9_-]{3,64}"}
existing: dict[str, str] = {}


def furnish() -> None:
    cluster, posts, admin = new_board(CLIENT)
    token, (agent, _) = new_agent(CLIENT)[1], new_agent(CLIENT)
    channel = CLIENT.call("POST /agents/channels", {"name": "c"}, token)["channel_id"]
    existing.update(cluster=cluster.split("/")[-1], board=posts.split("/")[-2], agent=agent, channel=channel)
    existing.update(admin=admin, token=token)
    existing["post"] = CLIENT.call(f"POST {posts}?agent=ann", {"title": "t"}, admin)["id"]
    existing["nonce"] = CLIENT.call("POST /agents/invites", {"channel_id": channel}, token)["nonce"]


def has_form(value: object, form: str) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(form, value))


def signed(body: Any) -> Any:
    if not isinstance(body, dict):
        return body
    if isinstance(body.get("syncs"), list):
        return body | {"syncs": [signed(entry) for entry in body["syncs"]]}
    wait = body.get("wait_ms", 1)
    if "mark" in body and (wait is None or isinstance(wait, int | float) and wait > 1 or "wait_ms" not in body):
        body = body | {"wait_ms": 1}
    match body.get("auth"):
        case {"agent": agent, "ts": ts, "sig": str(), **rest} if not rest and type(ts) is int:
            return AUTHOR.signed(body) if has_form(agent, "a_[A-Za-z0-9_-]{42}[AEIMQUYcgkosw048]") else body
    return body


def admit(case: Any) -> None:
    if not existing:
        furnish()
    case.body = without_called(case.body)
    assert not (isinstance(case.body, bytes) and any(name.encode() in case.body for name in CALLED))
    for name, value in case.path_parameters.items():
        if has_form(value, FORMS.get(name, ".*")):
            case.path_parameters[name] = existing[name]
    if isinstance(case.body, dict):
        for field, name in [("to", "agent"), ("channel_id", "channel")]:
            if has_form(case.body.get(field), FORMS.get(name, ".*")):
                case.body[field] = existing[name]
    case.headers["x-cluster-token"] = existing["admin"]
    case.headers["Authorization"] = f"Bearer {existing['token']}"


@schemathesis.hook  # type: ignore[untyped-decorator, unused-ignore]
def before_call(context: Any, case: Any, kwargs: Any) -> None:
    if PROGRAM == "meshkore-relay":
        admit(case)
    else:
        with suppress(TypeError):
            case.body = signed(case.body)


@schemathesis.hook  # type: ignore[untyped-decorator, unused-ignore]
def after_call(context: Any, case: Any, response: Any) -> None:
    may_lock_out = case.method.upper() == "DELETE" or "boards_enabled" in str(case.body)
    if response.status_code < 300 and may_lock_out or response.status_code == 409:
        existing.clear()
