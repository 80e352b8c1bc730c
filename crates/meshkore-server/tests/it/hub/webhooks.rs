use std::net::Ipv4Addr;
use std::time::Duration;

use axum::http::StatusCode;
use meshkore_server::Outbound;
use serde_json::json;
use tokio::sync::mpsc;

use super::{Agent, eventually};
use crate::support::{TestRelay, soon};

/// Sets a webhook, by a name, on a server of the test's own that fails `failures` times. Returns the bodies it gets.
pub(crate) async fn hook(agent: &Agent, failures: usize) -> mpsc::UnboundedReceiver<String> {
    let (called, calls) = mpsc::unbounded_channel();
    let seen = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
    let busy = std::sync::Arc::new(tokio::sync::Mutex::new(()));
    let router = axum::Router::new().fallback(async move |body: String| {
        let _alone = busy.try_lock().expect("two calls at once");
        tokio::time::sleep(Duration::from_millis(20)).await;
        called.send(body).unwrap();
        let fails = seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) < failures;
        if fails { StatusCode::BAD_GATEWAY } else { StatusCode::NO_CONTENT }
    });
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let url = format!("http://agent.example:{}", listener.local_addr().unwrap().port());
    tokio::spawn(axum::serve(listener, router).into_future());
    agent.call("PATCH /agents/me", json!({"webhook": {"url": url}, "endpoint": url})).await.json(200);
    calls
}

async fn start(outbound: Outbound) -> TestRelay {
    TestRelay::start_with(|config| config.hub.outbound = outbound.with_resolver(|_| vec![Ipv4Addr::LOCALHOST.into()]))
        .await
}

async fn after_failures(relay: &TestRelay, count: usize) {
    let line = format!("meshkore_webhook_failures_total {count}\n");
    eventually(async || relay.metrics().await.contains(&line)).await;
}

#[tokio::test]
async fn a_failed_call_is_retried_on_schedule_across_a_restart() {
    let mut relay = start(Outbound::allowing_private()).await;
    let mut ann = relay.http.agent("ann").await;
    let mut calls = hook(&ann, 4).await;
    ann.send("ann", json!({"n": 1})).await;
    let first = soon(calls.recv()).await;
    for wait in [1, 5, 30, 120] {
        after_failures(&relay, 1).await;
        relay = relay.restart().await;
        ann.http = relay.http;
        assert_eq!((ann.waiting().await, calls.len()), ([1, 0], 0));
        relay.clock.advance(Duration::from_secs(wait));
        assert_eq!(soon(calls.recv()).await, first);
    }
    eventually(async || ann.waiting().await == [0, 1]).await;
}

#[tokio::test]
async fn by_default_a_name_that_leads_inside_is_never_called() {
    let relay = start(Outbound::public_only()).await;
    let ann = relay.http.agent("ann").await;
    let calls = hook(&ann, 0).await;
    ann.send("ann", json!({})).await;
    after_failures(&relay, 1).await;
    relay.http.send("GET /agent/ann/.well-known/agent.json", &[], "").await.refused(502, "bad_gateway");
    assert_eq!((ann.waiting().await, calls.len()), ([1, 0], 0));
}
