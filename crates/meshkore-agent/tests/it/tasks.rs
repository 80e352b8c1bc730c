use std::time::Duration;

use hedgerow_serve::ManualClock;
use meshkore_agent::{TaskLimits, builtin};
use serde_json::{Value, json};

use crate::{ANN, BOB, Served, agent_with, serve};

async fn send(agent: &Served, token: Option<&str>, id: Option<&str>, text: &str) -> Value {
    let message = json!({ "role": "user", "parts": [{ "type": "text", "text": text }] });
    agent.ask("/tasks/send", token, json!({ "id": id, "message": message })).await.1
}

async fn is_kept(agent: &Served, token: Option<&str>, id: &str) -> bool {
    agent.ask(&format!("/tasks/{id}"), token, Value::Null).await.0 == 200
}

#[tokio::test]
async fn a_task_runs_once_and_only_its_owner_sees_it() {
    let agent = serve(agent_with([builtin::echo()]));
    let first = send(&agent, Some(ANN), Some("t"), "first").await;
    assert_eq!(first["status"]["state"], "completed");
    assert_eq!(first["artifacts"][0]["parts"], json!([{ "type": "text", "text": "first" }]));
    assert_eq!(send(&agent, Some(ANN), Some("t"), "again").await, first);

    let made = send(&agent, Some(ANN), None, "private").await;
    for id in ["t", made["id"].as_str().unwrap()] {
        assert!(is_kept(&agent, Some(ANN), id).await);
        assert!(!is_kept(&agent, Some(BOB), id).await && !is_kept(&agent, None, id).await);
    }
    assert_eq!(send(&agent, Some(BOB), Some("t"), "bob's").await["artifacts"][0]["parts"][0]["text"], "bob's");
}

#[tokio::test]
async fn the_store_is_bounded_in_count_size_and_age() {
    let (clock, mut limits) = (ManualClock::at_unix_secs(0), TaskLimits::default());
    (limits.count, limits.bytes) = (2, 50_000);
    let agent = serve(agent_with([builtin::echo()]).task_limits(limits).clock(clock.clock()));
    for id in ["a", "b", "c"] {
        send(&agent, None, Some(id), "small").await;
    }
    assert!(!is_kept(&agent, None, "a").await && is_kept(&agent, None, "b").await);

    for id in ["d", "e"] {
        send(&agent, None, Some(id), &"x".repeat(20_000)).await;
    }
    assert!(!is_kept(&agent, None, "d").await && is_kept(&agent, None, "e").await);

    clock.advance(Duration::from_secs(3601));
    assert!(!is_kept(&agent, None, "e").await);
}
