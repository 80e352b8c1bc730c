use std::{sync::Arc, time::Duration};

use axum::{Router, http::HeaderMap, http::StatusCode, routing::post};
use futures_util::FutureExt;
use meshkore_agent::{Access, Call, Caller, Failure, Object, Skill, Upstream, builtin};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::{ANN, agent_with, answer, serve, serve_router};

#[tokio::test]
async fn a_skill_takes_a_prompt_or_a_query_and_names_what_is_wrong() {
    let agent = serve(builtin::agent("tester"));
    let counts = json!({ "lines": 2, "words": 3, "characters": 7, "bytes": 8 });
    assert_eq!(agent.ask("/v1/count", None, json!({ "query": "a é\nbcd" })).await, (200, counts));
    let (status, body) = agent.ask("/v1/count", None, json!({})).await;
    assert_eq!((status, &body["error"], &body["need"]), (400, &json!("missing_fields"), &json!(["prompt"])));
    assert_eq!(agent.ask("/v1/count", None, json!([1])).await.0, 400);
    assert_eq!(agent.ask("/v1/count", None, Value::Null).await.0, 405);
    assert_eq!(agent.ask("/v1/paint", None, json!({})).await.0, 404);
    assert_eq!(agent.ask("/v1/echo", None, json!({ "prompt": "x".repeat(1 << 20) })).await.0, 413);

    let saved = agent.http.post(format!("{}/v1/sha256", agent.url)).body("\u{feff}{\"prompt\":\"abc\"}\r\n");
    assert!(answer(saved).await.1["text"].as_str().unwrap().starts_with("ba7816bf8f01cfea"));
}

#[tokio::test]
async fn a_function_that_hangs_panics_or_floods_fails_its_own_call() {
    let skill = Skill::new("moody", "Misbehaves.", async |call: Call| match call.prompt()? {
        "hang" => std::future::pending().await,
        "panic" => panic!("on purpose"),
        "flood" => Ok("x".repeat(101)),
        "stream" => loop {
            call.stream("more")?;
        },
        _ => Ok("x".repeat(100)),
    });
    let agent = serve(agent_with([skill.timeout(Duration::from_millis(20)).max_output_bytes(100).concurrency(1)]));
    for (prompt, error) in
        [("hang", "timeout"), ("panic", "skill_failed"), ("flood", "output_too_large"), ("stream", "output_too_large")]
    {
        assert_eq!(agent.ask("/v1/moody", None, json!({ "prompt": prompt })).await.1["error"], error);
        assert_eq!(agent.ask("/v1/moody", None, json!({ "prompt": "fine" })).await.0, 200);
    }
}

#[tokio::test]
async fn calls_past_the_concurrency_wait_and_then_are_refused() {
    let (started, gate) = (Arc::new(Semaphore::new(0)), Arc::new(Semaphore::new(0)));
    let signals = (started.clone(), gate.clone());
    let skill = Skill::new("slow", "Waits.", move |_| {
        let (started, gate) = signals.clone();
        started.add_permits(1);
        async move { Ok(gate.acquire().await.is_ok()) }
    });
    let agent = agent_with([skill.concurrency(2)]).build("http://agent.example").unwrap();
    let mut calls: Vec<_> = (0..66).map(|_| agent.call(&Caller::Anonymous, None, Object::new()).boxed()).collect();
    assert!(calls.iter_mut().all(|call| call.now_or_never().is_none()));
    assert_eq!(started.available_permits(), 2);
    assert_eq!(agent.call(&Caller::Anonymous, None, Object::new()).await, Err(Failure::Busy));

    gate.add_permits(1);
    assert!(futures_util::future::join_all(calls).await.iter().all(Result::is_ok));
}

#[tokio::test]
async fn an_upstream_gets_the_callers_own_key_and_never_the_agents_token() {
    let seen = async |headers: HeaderMap| format!("{:?}", headers.get("authorization"));
    let service = serve_router(|_| {
        Router::new()
            .route("/", post(seen))
            .route("/down", post(async || (StatusCode::INTERNAL_SERVER_ERROR, "the owner's secret")))
            .route("/large", post(async || "x".repeat(2 << 20)))
    });
    let skill = |id, path| Skill::upstream(id, "Asks.", Upstream::new(format!("{}{path}", service.url)).unwrap());
    let own_key = skill("own", "/").access(Access::OwnKey);
    let agent = serve(agent_with([skill("closed", "/"), own_key, skill("down", "/down"), skill("large", "/large")]));

    assert_eq!(agent.ask("/v1/closed", None, json!({})).await.0, 401);
    assert_eq!(agent.ask("/v1/closed", Some(ANN), json!({})).await.1["text"], "None");
    assert_eq!(agent.ask("/v1/own", Some("sk-mine"), json!({})).await.1["text"], r#"Some("Bearer sk-mine")"#);
    for token in [None, Some(ANN)] {
        assert_eq!(agent.ask("/v1/own", token, json!({})).await.0, 401);
    }
    let (status, body) = agent.ask("/v1/down", Some(ANN), json!({})).await;
    assert!(status == 502 && !body.to_string().contains("secret"));
    assert_eq!(agent.ask("/v1/large", Some(ANN), json!({})).await.1["error"], "output_too_large");
}
