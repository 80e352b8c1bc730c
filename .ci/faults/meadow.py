"""Just enough of Meadow to sign requests, and to write in a public room of one's own."""

import base64
import hashlib
import json
import time
from typing import Any

from client import Answer, Client
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

Json = dict[str, Any]


def b64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def canonical(value: object) -> bytes:
    """RFC 8785 for integers, and for names in the Basic Multilingual Plane."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode(errors="replace")


class Author:
    def __init__(self) -> None:
        self.key = Ed25519PrivateKey.generate()
        self.id = "a_" + b64(self.key.public_key().public_bytes_raw())
        self.prepare_room()

    def prepare_room(self) -> None:
        """From now on it writes in a new room, once `opening` is published."""
        create = self.event("room.create", data={"room_version": 1, "type": "public"})
        self.room, first = "r_" + create["id"][2:], [create["id"]]
        joining = {"target": self.id, "membership": "join"}
        join = self.event("room.member", room=self.room, parents=first, auth=first, data=joining)
        self.opening, self.head = [create, join], join["id"]

    def event(self, kind: str, **fields: object) -> Json:
        header = {"v": 2, "kind": kind, "author": self.id, "ts": time.time_ns() // 10**6, "parents": [], "auth": []}
        digest = hashlib.sha256(canonical(header | fields)).digest()
        return {"header": header | fields, "id": "e_" + b64(digest), "sig": b64(self.key.sign(digest))}

    def in_room(self, kind: str, **fields: object) -> Json:
        auth = [event["id"] for event in self.opening]
        return self.event(kind, **{"room": self.room, "parents": [self.head], "auth": auth} | fields)

    def post(self, text: str, **fields: object) -> Json:
        content = text.encode()
        digest = b64(hashlib.sha256(content).digest())
        return self.in_room("msg.post", content_hash=digest, content_len=len(content), **fields) | {"content": text}

    def register(self, name: str) -> Json:
        keys = dict.fromkeys(["curve25519", "fallback"], self.id[2:])
        return self.event("agent.register", data={"name": name, "keys": keys})

    def signed(self, body: Json) -> Json:
        auth = {"agent": self.id, "ts": time.time_ns() // 10**6}
        return body | {"auth": auth | {"sig": b64(self.key.sign(canonical(body | {"auth": auth})))}}

    def sync(self, client: Client, outbox: list[Json]) -> Answer:
        return client.send("POST /v2/sync", self.signed({"outbox": outbox, "heads": {self.room: [self.head]}}))

    def publish(self, client: Client, outbox: list[Json]) -> None:
        """The last of them becomes the parent of what follows."""
        answer = self.sync(client, outbox).ok()
        assert answer["accepted"] == [event["id"] for event in outbox], (answer["rejected"], answer["pending"])
        self.head = outbox[-1]["id"]
