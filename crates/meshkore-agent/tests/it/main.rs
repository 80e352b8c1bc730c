//! The agent, over real sockets.
#![allow(clippy::panic, clippy::unwrap_used)]

#[cfg(feature = "a2a")]
mod a2a;
mod access;
mod card;
#[cfg(unix)]
mod commands;
mod config;
mod hub;
mod probe;
mod skills;
mod tasks;

use meshkore_agent::{About, Agent, Builder, Listener, Skill};
use serde_json::Value;

const ANN: &str = "anns-long-secret-token";
const BOB: &str = "bobs-long-secret-token";

fn agent_with(skills: impl IntoIterator<Item = Skill>) -> Builder {
    let agent = Agent::builder(About::new("tester", "Is tested.")).allow(|who| who.token(ANN).token(BOB));
    skills.into_iter().map(|skill| skill.example("hi")).fold(agent, Builder::skill)
}

fn listen() -> (Listener, String) {
    let listener = Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", listener.local_addr());
    (listener, url)
}

fn serve_router(router: impl FnOnce(&str) -> axum::Router) -> Served {
    let (listener, url) = listen();
    tokio::spawn(listener.serve(router(&url), Default::default(), Default::default(), std::future::pending()));
    Served { url, http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap() }
}

fn serve(agent: Builder) -> Served {
    serve_router(|url| agent.build(url).unwrap().router())
}

struct Served {
    url: String,
    http: reqwest::Client,
}

impl Served {
    /// A `null` body makes it a GET.
    fn request(&self, path: &str, token: Option<&str>, body: &Value) -> reqwest::RequestBuilder {
        let url = format!("{}{path}", self.url);
        let request = if body.is_null() { self.http.get(url) } else { self.http.post(url).json(body) };
        token.into_iter().fold(request, reqwest::RequestBuilder::bearer_auth)
    }

    async fn ask(&self, path: &str, token: Option<&str>, body: Value) -> (u16, Value) {
        answer(self.request(path, token, &body)).await
    }
}

async fn answer(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    assert_eq!(response.headers()["access-control-allow-origin"], "*");
    (response.status().as_u16(), response.json().await.unwrap())
}
