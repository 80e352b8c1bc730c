use axum::{
    extract::Request,
    http::{Method, StatusCode},
    middleware::{Next, from_fn},
    response::IntoResponse,
};
use meshkore_agent::{Outbound, OutboundError, Probe, Remote, RemoteError, builtin};
use meshkore_wire::card;
use serde_json::json;

use crate::{agent_with, serve_router};

/// The items that fail for an agent with one thing broken.
async fn failures(broken: &'static str) -> Vec<String> {
    let served = serve_router(|url| {
        let agent = agent_with([builtin::echo(), builtin::count()]).build(url).unwrap();
        let mut card = json!(agent.card());
        card.as_object_mut().unwrap().remove(broken);
        agent.router().layer(from_fn(move |request: Request, next: Next| {
            let card = card.to_string();
            async move {
                let (path, preflight) = (request.uri().path().to_owned(), request.method() == Method::OPTIONS);
                let mut response = next.run(request).await;
                match (broken, path.as_str()) {
                    ("preflight", _) if preflight => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
                    ("origin", card::PATH) => drop(response.headers_mut().remove("access-control-allow-origin")),
                    ("html card", card::PATH) | ("html skill", "/v1/count") => *response.body_mut() = "<p>".into(),
                    ("no health", "/health") | ("error", "/v1/count") => *response.status_mut() = StatusCode::NOT_FOUND,
                    ("ill", "/health") => *response.body_mut() = r#"{"ok":false}"#.into(),
                    (_, card::PATH) => *response.body_mut() = card.into(),
                    _ => {}
                }
                response.headers_mut().remove("content-length");
                response
            }
        }))
    });
    let agent = Remote::new(&served.url, Outbound::allowing_private()).unwrap();
    let findings = Probe { agent, hub: None, id: None }.run().await;
    assert!(findings.iter().all(|finding| finding.ok == finding.fix.is_none()));
    findings.into_iter().filter(|finding| !finding.ok).map(|finding| finding.item).collect()
}

#[tokio::test]
async fn each_fault_fails_its_own_item() {
    let required = "name url version description pricing protocols availability defaultInputModes defaultOutputModes";
    for field in required.split(' ') {
        assert_eq!(failures(field).await, ["card"], "{field}");
    }
    for (broken, items) in [
        ("nothing", &[][..]),
        ("skills", &["card", "skills"]),
        ("html card", &["card", "skills"]),
        ("origin", &["cors"]),
        ("no health", &["health"]),
        ("ill", &["health"]),
        ("error", &["skill count"]),
        ("html skill", &["skill count"]),
        ("preflight", &["browser"]),
    ] {
        assert_eq!(failures(broken).await, items, "{broken}");
    }
}

#[tokio::test]
async fn a_listed_name_that_leads_to_this_machine_is_not_called() {
    let served = crate::serve(builtin::agent("tester"));
    let url = served.url.replace("127.0.0.1", "agent.example");
    let card =
        async |rule: Outbound| Remote::new(&url, rule.with_resolver(|_| vec![[127, 0, 0, 1].into()]))?.card().await;
    assert!(card(Outbound::allowing_private()).await.is_ok());
    assert_eq!(card(Outbound::public_only()).await, Err(RemoteError::Unreachable(OutboundError::NotPublic)));
}
