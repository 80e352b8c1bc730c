//! The hub, through agents that speak plain HTTP.

mod bus;
mod identity;
mod oracle;
pub(crate) mod webhooks;

use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::client_async;

use crate::support::{Answer, Http, Socket, soon};

#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) http: Http,
    pub(crate) token: String,
    pub(crate) key: String,
}

impl Http {
    pub(crate) async fn post(&self, path: &str, body: Value) -> Answer {
        self.send(&format!("POST {path}"), &[], &body.to_string()).await
    }

    pub(crate) async fn register(&self, body: Value) -> Agent {
        Agent::from_answer(*self, &self.post("/agents/register", body).await)
    }

    pub(crate) async fn agent(&self, id: &str) -> Agent {
        self.register(json!({ "agent_id": id })).await
    }
}

impl Agent {
    fn from_answer(http: Http, answer: &Answer) -> Self {
        let text = |key: &str| answer.json(200)[key].as_str().unwrap().to_owned();
        Self { http, token: text("token"), key: text("api_key") }
    }

    pub(crate) async fn call_with(&self, line: &str, header: Option<&str>, body: Value) -> Answer {
        let bearer = format!("authorization: Bearer {}", self.token);
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.http.send(line, &[&[&*bearer], header.as_slice()].concat(), &body).await
    }

    pub(crate) async fn call(&self, line: &str, body: Value) -> Answer {
        self.call_with(line, None, body).await
    }

    pub(crate) async fn get(&self, target: &str) -> Value {
        self.call(&format!("GET {target}"), Value::Null).await.json(200)
    }

    pub(crate) async fn send(&self, to: &str, payload: Value) -> Value {
        self.call("POST /agents/messages", json!({"to": to, "payload": payload})).await.json(200)
    }

    /// The length of `messages` and of `receipts` in a peek.
    pub(crate) async fn waiting(&self) -> [usize; 2] {
        let inbox = self.get("/agents/messages?since_id=0").await;
        ["messages", "receipts"].map(|list| inbox[list].as_array().unwrap().len())
    }

    pub(crate) async fn socket(&self) -> Socket {
        let url = format!("ws://{}/agents/ws?token={}", self.http.address, self.token);
        Socket(soon(client_async(url, TcpStream::connect(self.http.address).await.unwrap())).await.unwrap().0)
    }
}

/// Asks until the relay's own upkeep has made it so.
pub(crate) async fn eventually(is_so: impl AsyncFn() -> bool) {
    soon(async {
        while !is_so().await {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    })
    .await;
}
