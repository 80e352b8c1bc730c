"""schemathesis against each server's own OpenAPI description."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from servers import Node, Relay, Server, scratch

# The relay calls the URLs in these, so they are never generated, and the route that fetches a card is left out.
CALLED = ("endpoint", "webhook")
LEFT_OUT = [
    # The hooks supply the credentials, also when these checks have taken them away.
    "ignored_auth",
    "missing_required_header",
    # A schema cannot say that a length is in bytes, or that an event must be signed.
    "positive_data_acceptance",
    # A node answers 200 and lists a bad event as rejected. A relay ignores a parameter that it has no use for.
    "negative_data_rejection",
]


def without_called(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_called(inner) for name, inner in value.items() if name not in CALLED}
    return [without_called(inner) for inner in value] if isinstance(value, list) else value


def examine(server: Server, crate: str, *left_out: str) -> bool:
    folder, description = scratch(), json.loads(Path("crates", crate, "src/routes/openapi.json").read_text())
    for name in ("Register", "ProfileChange"):
        if name in (schemas := description["components"]["schemas"]):
            schemas[name] = without_called(schemas[name])
    (folder / "openapi.json").write_text(json.dumps(description))
    options = {
        "url": f"http://127.0.0.1:{server.port}",
        "phases": "coverage,fuzzing",
        "checks": "all",
        "exclude-checks": ",".join([*LEFT_OUT, *left_out]),
        "exclude-path-regex": r"well-known|/ws$",
        "max-examples": os.environ.get("EXAMPLES", "50"),
        "max-redirects": "0",
        "seed": "1",
    }
    command = [
        str(Path(sys.executable).with_name("schemathesis")),
        "run",
        "openapi.json",
        "--no-shrink",
        "--continue-on-failure",
    ]
    paths = [Path(__file__).parent, Path(".ci/fleet").resolve()]
    environment = os.environ | {
        "SCHEMATHESIS_HOOKS": "schema_hooks",
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "NO_PROXY": "127.0.0.1",
        "SERVER": f"{server.program} {server.port}",
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    return subprocess.run([*command, *flags], cwd=folder, env=environment, check=False).returncode == 0


def check(full: bool) -> None:
    with Node(*Node.unlimited) as node, Relay(*Relay.unlimited) as relay:
        # Meadow answers 404 to another method on `/` and `/healthz`.
        assert all([examine(node, "meadow-server", "unsupported_method"), examine(relay, "meshkore-server")])
