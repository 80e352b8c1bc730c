//! A2A 1.0 `SendMessage` to an echo skill, beside the official Python SDK.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use crate::connection::{Connection, saturate};
use crate::server::{Server, peer_file, provided};
use crate::table::{self, ROUNDS, medians};
use crate::text::{AWKWARD, PROSE, escaped, fill};

const HEADERS: &str = "a2a-version: 1.0\r\ncontent-type: application/json\r\n";
const RUN: Duration = Duration::from_millis(500);

async fn calls_per_cpu_second(server: &Server, text: &str) -> f64 {
    let message = json!({"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]});
    let params = json!({"message": message, "configuration": {"historyLength": 0}});
    let (body, echo) =
        (json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}).to_string(), escaped(text));
    let once = async |connection: &mut Connection| {
        let answer = connection.http("POST /", HEADERS, &body).await;
        assert!(answer.contains(r#""result""#) && answer.contains(echo.trim_end()), "{answer}");
    };
    1e6 / saturate(server, &mut Connection::many(server, 32).await, RUN, once).await[1]
}

pub(crate) async fn report() {
    let sdk =
        |answer| Server::start(Command::new(provided("A2A_PYTHON")).arg(peer_file("sdk_echo.py")).arg(answer), None);
    let servers = [Server::agent(), sdk("task"), sdk("message")];
    table::head(&[
        "Calls per CPU-second",
        "`mesh-agent serve`",
        "`a2a-sdk`, a task",
        "`a2a-sdk`, a bare message",
        "Ratio",
    ]);
    for (name, text) in [("64 bytes", fill(PROSE, 64)), ("16 KiB, awkward", fill(AWKWARD, 16 << 10) + ".")] {
        let mut runs = [[0.0; 3]; ROUNDS];
        for run in &mut runs {
            for (rate, server) in run.iter_mut().zip(&servers) {
                *rate = calls_per_cpu_second(server, &text).await;
            }
        }
        let [ours, task, message] = medians(&runs);
        table::row(name, [ours, task, message, ours / task.max(message)]);
    }
}
