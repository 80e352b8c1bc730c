//! Calls recorded between two reference nodes.

use std::time::Duration;

use meadow_events::json::from_slice;
use meadow_events::{Hash, Report, VerifiedEvent};
use serde_json::Value as Json;

use super::network::{Net, request};

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

fn parsed(text: &Json) -> Json {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

fn node(name: &Json) -> usize {
    usize::from(name == "B")
}

/// Keeps only the type of the members that differ between runs.
fn blur(json: &mut Json, names: &[&str]) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| blur(item, names)),
        Json::Object(members) => members.iter_mut().for_each(|(name, value)| match value {
            Json::String(_) if names.contains(&name.as_str()) => *value = "a string".into(),
            Json::Number(_) if names.contains(&name.as_str()) => *value = "a number".into(),
            _ => blur(value, names),
        }),
        _ => {}
    }
}

async fn open() -> (Json, Net) {
    let file = std::env::var("MEADOW_TRANSCRIPT").expect("MEADOW_TRANSCRIPT names transcript.json");
    let transcript: Json = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let seed = |name: &str| transcript["nodes"][name]["seed"].as_str().unwrap().parse::<Hash>().unwrap().to_bytes();
    let start = transcript["steps"][0]["calls"][0]["at"].as_u64().unwrap() / 1000;
    let net = Net::with(&[seed("A"), seed("B")], start, |_| {}).await;
    (transcript, net)
}

/// What clients gave the nodes before a step.
async fn give(net: &Net, step: &Json) {
    for given in list(&step["given"]) {
        let events: Vec<VerifiedEvent> = from_slice(Json::from(list(&given["events"])).to_string().as_bytes()).unwrap();
        net.give(node(&given["node"]), &events).await;
        for report in list(&given["reports"]) {
            net.report(node(&given["node"]), Report::parse(report.to_string().as_bytes()).unwrap()).await;
        }
    }
}

/// Makes the caller do what the recorded one did by itself.
async fn drive(net: &Net, step: &Json) {
    if step["calls"][0]["path"] == "/v2/push" {
        net.push(0, 1).await.unwrap();
        net.fill(1, 0).await.unwrap();
    } else {
        net.compare(1, 0).await.unwrap();
    }
}

#[tokio::test]
#[ignore = "needs MEADOW_TRANSCRIPT"]
async fn the_recorded_requests_get_the_recorded_answers() {
    let ((transcript, net), mut replayed) = (open().await, 0);
    // A recorded mark was not issued here, so a request with one is signed again with the mark that stands for it.
    let mut marks = std::collections::HashMap::new();
    for step in list(&transcript["steps"]) {
        give(&net, step).await;
        for call in list(&step["calls"]) {
            net.time.advance(Duration::from_millis(call["at"].as_u64().unwrap() - net.time.clock().unix_millis()));
            let [method, path, body] = ["method", "path", "request"].map(|name| call[name].as_str().unwrap());
            let (mut fields, to) = (serde_json::from_str(body).unwrap_or(Json::Null), node(&call["to"]));
            let (status, mut ours) = match marks.get(&fields["since"]).cloned() {
                Some(mark) => {
                    fields["since"] = mark;
                    fields.as_object_mut().unwrap().remove("auth");
                    net.call(node(&call["from"]), to, path, fields).await
                }
                None => {
                    let (status, answer) = request(net.nodes[to].peer_router(), method, path, body.into()).await;
                    (status, serde_json::from_slice(&answer).unwrap())
                }
            };
            let mut theirs = parsed(&call["answer"]);
            marks.extend(theirs.get("mark").map(|mark| (mark.clone(), ours["mark"].clone())));
            [&mut ours, &mut theirs].into_iter().for_each(|answer| blur(answer, &["mark", "active_at", "message"]));
            assert_eq!((Json::from(status), ours), (call["status"].clone(), theirs), "{} {path}", step["name"]);
            replayed += 1;
        }
        // The recorded caller took in what it was answered.
        if step["driver"] == "node" {
            drive(&net, step).await;
        }
    }
    assert!(replayed > 30);
    assert_eq!(net.record(1, 0).points, 2);
}

#[tokio::test]
#[ignore = "needs MEADOW_TRANSCRIPT"]
async fn our_requests_are_the_recorded_ones() {
    let (transcript, mut net) = open().await;
    for step in list(&transcript["steps"]).iter().filter(|step| step["driver"] == "node") {
        give(&net, step).await;
        // The recorded node was kept from pushing the first post. After a restart, ours pushes only the newest.
        if step["name"] == "push with a hole" {
            net.restart(0, true).await;
        }
        drive(&net, step).await;
        let shape = |path: &str, mut body: Json| {
            blur(&mut body, &["since", "ts", "sig"]);
            // Older events follow the heads.
            body.get_mut("heads").into_iter().for_each(|heads| heads.as_array_mut().unwrap().truncate(1));
            format!("{path} {body}")
        };
        let mut ours =
            Vec::from_iter(net.take_log().iter().map(|sent| shape(&sent.path, parsed(&sent.body.as_str().into()))));
        let recorded = list(&step["calls"]).iter();
        let mut theirs =
            Vec::from_iter(recorded.map(|call| shape(call["path"].as_str().unwrap(), parsed(&call["request"]))));
        // Pulls overlap.
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{}", step["name"]);
    }
}
