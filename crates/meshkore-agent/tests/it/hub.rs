use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use axum::{extract::Request, http::StatusCode, middleware::Next, response::IntoResponse};
use meshkore_agent::{Access, Allow, Ask, Caller, Outbound, Probe, Remote, Skill, builtin};
use meshkore_client::{Account, Client, Hub};
use meshkore_server::{Config, ManualClock, Relay};
use meshkore_wire::JsonObject;
use meshkore_wire::hub::{Register, SendMessage};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{agent_with, serve, serve_router};

/// A hub that fails as many requests as `outage` says.
struct World {
    hub: Hub,
    outage: Arc<AtomicUsize>,
    clock: ManualClock,
    _data: tempfile::TempDir,
}

impl World {
    async fn new() -> Self {
        let (data, outage) = (tempfile::tempdir().unwrap(), Arc::new(AtomicUsize::new(0)));
        let (clock, mut config) = (ManualClock::at_unix_secs(1_800_000_000), Config::new(data.path()));
        config.clock = clock.clock();
        let (relay, left) = (Relay::open(config).await.unwrap(), outage.clone());
        let flaky = axum::middleware::from_fn(move |request: Request, next: Next| {
            let down = left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok();
            async move { if down { StatusCode::BAD_GATEWAY.into_response() } else { next.run(request).await } }
        });
        let served = serve_router(|_| relay.hub_router().layer(flaky));
        Self { hub: Client::new(served.url.parse().unwrap()).unwrap().hub(), outage, clock, _data: data }
    }

    async fn account(&self, id: &str) -> Account {
        let made = self.hub.register(&Register::new(id.parse().unwrap())).await.unwrap();
        self.hub.account(made.agent_id, made.api_key)
    }
}

async fn until<T>(found: impl AsyncFn() -> Option<T>) -> T {
    let mut ticks = tokio::time::interval(Duration::from_millis(20));
    for _ in 0..1500 {
        ticks.tick().await;
        if let Some(found) = found().await {
            return found;
        }
    }
    panic!("it never happened");
}

async fn mail(from: &Account, payload: Value) {
    let message = SendMessage { to: "tester".parse().unwrap(), payload: JsonObject::from_value(&payload).unwrap() };
    from.send(&message, None).await.unwrap();
}

async fn reply(to: &Account) -> JsonObject {
    until(async || to.consume().await.unwrap().messages.pop()).await.payload
}

#[tokio::test]
async fn the_heartbeat_rides_out_an_outage_and_the_probe_sees_the_listing() {
    let world = World::new().await;
    let mut about = meshkore_agent::About::new("tester", "Is tested.");
    about.name = "The Tester".into();
    let builder = meshkore_agent::Agent::builder(about).skill(builtin::echo());
    let served = serve(builder.clone());
    let agent = Remote::new(&served.url, Outbound::allowing_private()).unwrap();
    let probe = Probe { agent, hub: Some(world.hub.clone()), id: None };
    assert!(probe.run().await.pop().unwrap().fix.unwrap().contains("register tester"));
    let account = world.account("tester").await;
    assert!(probe.run().await.pop().unwrap().fix.unwrap().contains("PATCH /agents/me"));

    world.outage.store(2, SeqCst);
    let agent = builder.build(&served.url).unwrap();
    tokio::spawn(async move { agent.keep_listed(&account).await });
    until(async || (world.outage.load(SeqCst) == 0).then_some(())).await;
    until(async || probe.run().await.iter().all(|finding| finding.ok).then_some(())).await;
}

#[tokio::test]
async fn a_message_survives_a_crash_of_the_agent_that_was_answering_it() {
    let world = World::new().await;
    let (tester, ann, bob) = (world.account("tester").await, world.account("ann").await, world.account("bob").await);
    let run = |skill: Skill| {
        let skill = skill.access(Access::Closed(Allow::default().agent(ann.id().clone())));
        let (agent, account) = (agent_with([skill]).build("http://agent.example").unwrap(), tester.clone());
        tokio::spawn(async move { agent.answer_inbox(&account).await })
    };
    let started = Arc::new(Notify::new());
    let signal = started.clone();
    let doomed = run(Skill::new("echo", "Hangs.", move |_| {
        signal.notify_one();
        std::future::pending::<Result<(), _>>()
    }));
    mail(&ann, json!({ "text": "still there?" })).await;
    started.notified().await;
    doomed.abort();

    run(builtin::echo());
    assert_eq!(reply(&ann).await.get::<String>("text").unwrap(), "still there?");
    mail(&bob, json!({ "skill": "echo", "input": {} })).await;
    assert_eq!(reply(&bob).await.get::<String>("error").unwrap(), "unauthorized");
    until(async || tester.peek(0).await.unwrap().messages.is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_peer_past_the_reply_cap_gets_silence() {
    let agent = agent_with([builtin::echo()]).replies_per_hour(3).build("http://agent.example").unwrap();
    let mut answered = Vec::new();
    for peer in ["bot", "bot", "bot", "bot", "ann"] {
        answered.push(agent.answer(peer, &Caller::Anonymous, Ask::from_text("hi")).await.is_some());
    }
    assert_eq!(answered, [true, true, true, false, true]);
    assert_eq!(Ask::from_payload(serde_json::from_value(json!({ "in_reply_to": "m", "text": "hi" })).unwrap()), None);
}

#[tokio::test]
async fn the_probe_tells_an_agent_whose_heartbeat_has_stopped() {
    let (world, served) = (World::new().await, serve(builtin::agent("tester")));
    world.account("tester").await.heartbeat().await.unwrap();
    world.clock.advance(Duration::from_secs(301));
    let agent = Remote::new(&served.url, Outbound::allowing_private()).unwrap();
    let finding = Probe { agent, hub: Some(world.hub.clone()), id: None }.run().await.pop().unwrap();
    assert!(finding.fix.unwrap().contains("/agents/token"));
}
