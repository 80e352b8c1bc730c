use std::time::Duration;

use meadow_events::api::*;
use meadow_events::json::{ToJson, from_slice};
use meadow_events::*;
use meadow_server::{Config, Error, Node};
use serde_json::Value as Json;

use crate::histories::signer;
use crate::support::{Rig, read};

fn delays(answer: &SyncAnswer) -> Vec<&str> {
    answer.pending.iter().filter_map(|pending| pending.reason.as_deref()).collect()
}

#[tokio::test]
async fn past_the_disk_budget_writes_wait_and_reads_go_on() {
    let mut rig = Rig::new(|config| config.max_storage_bytes = Some(400_000)).await;
    let posts: Vec<_> = (0..12).map(|_| rig.write(0, Draft::post("x".repeat(60_000).as_str()))).collect();
    let answer = rig.sync(0, &posts, &[]).await;
    assert!((2..7).contains(&answer.accepted.len()) && delays(&answer) == ["rate_limit"]);
    assert!(read(&answer).ends_with(&answer.accepted));
}

#[tokio::test]
async fn only_listed_agents_write() {
    let mut rig = Rig::new(|config| config.writers = Some([signer(0).agent()].into())).await;
    let posts = [rig.write(0, Draft::post("in")), rig.write(1, Draft::post("out"))];
    assert_eq!(rig.sync(0, &posts[..1], &[]).await.accepted.len(), 1);
    assert_eq!(delays(&rig.sync(1, &posts[1..], &[]).await), ["not_allowed"]);
}

#[tokio::test]
async fn rejected_events_and_heads_are_bounded() {
    let mut rig = Rig::new(|config| (config.limits.rejected_per_agent_hour, config.max_heads) = (25, 2)).await;
    let base = rig.heads();
    let mut fan = |who, count| {
        Vec::from_iter((0..count).map(|n: u8| rig.write_on(who, Draft::post(n.to_string().as_str()), base.clone())))
    };
    let (junk, forks) = (fan(8, 26), fan(0, 3));
    let answer = rig.sync(8, &junk, &base).await;
    assert_eq!((answer.rejected.len(), answer.pending[0].retry_after_ms), (25, Some(144_000)));
    rig.time.advance(Duration::from_secs(144));
    assert_eq!(rig.sync(8, &junk, &base).await.rejected.len(), 26);
    assert_eq!(delays(&rig.sync(0, &forks, &base).await), ["rate_limit"]);

    // A reader that cannot name them all is not sent the rest for ever.
    let named: Vec<_> = forks[..2].iter().chain(&junk[..18]).map(|event| event.id()).collect();
    assert_eq!(read(&rig.sync(0, &[], &named).await), []);
}

#[tokio::test]
async fn a_wait_ends_when_the_caller_has_something_new() {
    let mut rig = Rig::new(|_| {}).await;
    let invite = rig.write(0, Draft::member(signer(5).agent(), Membership::Invite));
    let post = rig.write(0, Draft::post("news"));
    let wait = async |who, mark, wait_ms| {
        rig.call::<WaitAnswer>(who, path::WAIT, &WaitRequest { mark, rooms: None, wait_ms }).await
    };
    for (who, event) in [(5, invite), (2, post)] {
        let (mark, outsider) = (Some(wait(who, None, None).await.mark), Some(wait(6, None, None).await.mark));
        assert!(!wait(who, mark.clone(), Some(0)).await.changed);
        let events = [event];
        assert!(tokio::join!(biased; wait(who, mark, None), rig.feed(&events)).0.changed);
        assert!(!wait(6, outsider, Some(0)).await.changed);
    }
}

#[tokio::test]
async fn one_folder_has_one_node() {
    let rig = Rig::empty(|_| {}).await;
    assert!(matches!(Node::open(Config::new(rig.folder())).await, Err(Error::InUse(_))));
}

#[tokio::test]
async fn the_description_has_the_routes_and_their_fields() {
    let mut rig = Rig::new(|_| {}).await;
    let post = rig.write(0, Draft::post("hello"));
    let heads = json::Map(vec![(rig.room.into(), Vec::new())]);
    let sync = SyncRequest { outbox: vec![post.clone()], heads, limit_bytes: None, agents: vec![signer(0).agent()] };
    let batch = BatchRequest { syncs: vec![rig.signed(0, &sync)], limit_bytes: Some(9999) };
    let report = ReportRequest { report: Report::new(&post, ReportReason::Spam, None, None).unwrap() };
    let calls = [
        (path::INFO, None),
        (path::HEALTH, None),
        ("/openapi.json", None),
        (path::SYNC, Some(rig.signed(0, &SyncRequest { limit_bytes: Some(9999), ..sync }))),
        (path::SYNC_BATCH, Some(batch.to_json())),
        (
            path::LOOKUP,
            Some(LookupRequest { chain: true, limit: Some(1), ..LookupBy::Query("a".into()).into() }.to_json()),
        ),
        (
            path::ROOMS,
            Some(RoomsRequest { query: Some("a".into()), cursor: Some(String::new()), limit: Some(1) }.to_json()),
        ),
        (path::EVENTS, Some(rig.signed(0, &EventsRequest { ids: vec![post.id()] }))),
        (path::REPORT, Some(rig.signed(0, &report))),
        (
            path::WAIT,
            Some(rig.signed(0, &WaitRequest { mark: Some("m".into()), rooms: Some(Vec::new()), wait_ms: Some(0) })),
        ),
    ];
    let description: Json = serde_json::from_slice(&rig.http("GET", "/openapi.json", String::new()).await.1).unwrap();
    assert_eq!(description["paths"].as_object().unwrap().len(), calls.len());
    let conforms = |body: &[u8], place: &Json| {
        let (body, schema): (Json, _) =
            (serde_json::from_slice(body).unwrap(), &place["content"]["application/json"]["schema"]);
        assert!(body.as_object().unwrap().keys().all(|name| schema["properties"][name].is_object()), "{body} {schema}");
        assert!(
            schema["required"].as_array().unwrap().iter().all(|name| body.get(name.as_str().unwrap()).is_some()),
            "{body}"
        );
    };
    for (path, body) in calls {
        let method = if body.is_some() { "POST" } else { "GET" };
        let operation = &description["paths"][path][method.to_lowercase()];
        let (status, answer) = rig.http(method, path, body.clone().unwrap_or_default()).await;
        assert_eq!(status, 200, "{path}");
        conforms(&answer, &operation["responses"]["200"]);
        body.inspect(|body| conforms(body.as_bytes(), &operation["requestBody"]));
        match path {
            path::INFO => assert_eq!(from_slice::<NodeInfo>(&answer).unwrap().node, rig.node.id()),
            path::SYNC_BATCH => {
                assert!(matches!(from_slice::<BatchAnswer>(&answer).unwrap().syncs[0].outcome, BatchOutcome::Synced(_)))
            }
            _ => {}
        }
    }
}
