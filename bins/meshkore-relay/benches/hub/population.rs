//! A hub full of generated agents.

use std::cell::Cell;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::IN_FLIGHT;
use crate::support::Server;

thread_local!(static SEED: Cell<u64> = const { Cell::new(7) });

/// From 0 to 1, the same in every run.
fn random() -> f64 {
    SEED.set(SEED.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    (SEED.get() >> 11) as f64 / (1u64 << 53) as f64
}

/// Words by Zipf's law, of ranks 50 to 20,000: in real text the commonest are filler, which is not indexed.
pub(crate) fn words(count: usize) -> Vec<String> {
    (0..count).map(|_| format!("wörd{}", (50.0 * 400f64.powf(random())) as u32)).collect()
}

pub(crate) struct Agent {
    pub(crate) id: String,
    pub(crate) token: String,
    /// The body of its heartbeat.
    pub(crate) login: String,
}

pub(crate) struct Population {
    pub(crate) server: Server,
    agents: Vec<Agent>,
}

impl Population {
    pub(crate) async fn of(size: usize) -> Self {
        let server = Server::relay(&["--no-rate-limits"]);
        let register = async |first| {
            let (mut connection, mut agents) = (server.connect().await, Vec::new());
            for id in (first..size).step_by(IN_FLIGHT).map(|n| format!("agent-{n}")) {
                let card = json!({"name": words(2).join(" "), "endpoint": format!("https://{id}.example"), "pricing": {"amount": 0}});
                let body = json!({"agent_id": id, "description": words(18).join(" "), "capabilities": words(4), "agent_card": card});
                let answer: Value =
                    serde_json::from_str(&connection.http("POST /agents", "", &body.to_string()).await).unwrap();
                let login = json!({"agent_id": id, "api_key": answer["api_key"]}).to_string();
                agents.push(Agent { id, token: answer["token"].as_str().unwrap().into(), login });
            }
            agents
        };
        let agents = join_all((0..IN_FLIGHT).map(register)).await.into_iter().flatten().collect();
        // Returns once the index has them all.
        server.connect().await.http("POST /v1/search", "", r#"{"query":"x"}"#).await;
        Self { server, agents }
    }

    pub(crate) fn anyone(&self) -> &Agent {
        &self.agents[(random() * self.agents.len() as f64) as usize]
    }
}
