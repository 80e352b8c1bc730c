//! The four pure crates.

use std::hint::black_box;
use std::time::{Duration, Instant};

use jcs_sign::integer::Document;
use jcs_sign::{PreparedKey, canonicalize};
use meadow_events::json::ToJson;
use meadow_events::{Draft, MemoryStore, Unverified};
use meshkore_wire::Handle;
use meshkore_wire::frame::{ClientFrame, Inbound, Origin, ServerFrame, Stamp};
use meshkore_wire::hashtag::hashtags;
use meshkore_wire::rest::{CreatePost, parse_body};
use meshkore_wire::stream::{Bounds, Reassembler, Splitter};
use props_merge::{Filter, Point, Props};
use serde_json::{Value, json};

use crate::meadow::history::{History, agent, agents};
use crate::population::post;
use crate::table::{self, Column};
use crate::text::{AWKWARD, TAGGED, fill};

/// The µs of one call: the fastest of 50 slices of about a millisecond, which other work has not interrupted.
pub(crate) fn micros<T>(mut once: impl FnMut() -> T) -> f64 {
    let mut slice = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| drop(black_box(black_box(&mut once)())));
        start.elapsed()
    };
    let calls = (0..31)
        .map(|power| 1 << power)
        .find(|&calls| slice(calls).min(slice(calls)) >= Duration::from_millis(1))
        .unwrap();
    (0..50).map(|_| slice(calls)).min().unwrap().as_secs_f64() * 1e6 / f64::from(calls)
}

/// A post's header, with its members in the order of a client that does not sort them.
fn canonical_header() {
    let event = History::long(3, &[agent(0)]).events.remove(2);
    let (canonical, value) = (event.header_json(), serde_json::from_str::<Value>(event.header_json()).unwrap());
    let members = ["v", "kind", "author", "ts", "room", "parents", "auth", "content_hash", "content_len"];
    let text = format!("{{{}}}", members.map(|name| format!(r#""{name}":{}"#, value[name])).join(","));
    let document = Document::parse(text.as_bytes()).unwrap();
    let ours = || Document::parse(text.as_bytes()).unwrap().root().to_canonical().unwrap();
    let theirs = || serde_jcs::to_string(&serde_json::from_str::<Value>(&text).unwrap()).unwrap();
    assert!(ours() == canonical && theirs() == canonical);

    table::head(&["µs to canonicalise a Meadow header", "`serde_jcs`", "`jcs_sign::integer`", "Ratio"]);
    let parsed = [micros(|| serde_jcs::to_string(&value).unwrap()), micros(|| document.root().to_canonical().unwrap())];
    for (name, [theirs, ours]) in [("From its text", [micros(theirs), micros(ours)]), ("Once it is parsed", parsed)] {
        table::row(name, [theirs, ours, theirs / ours]);
    }
}

fn jcs_sign(scale: usize) -> Column {
    let value = Value::from_iter(
        (0..10 * scale).map(|at| (format!("clé {}", at * 7919 % 1000), json!([fill(AWKWARD, 70), at, 0.5]))),
    );
    let (signer, text) = (agent(0), canonicalize(&value).unwrap());
    let (key, signature) = (signer.key().verifying_key(), signer.key().sign_json(&value).unwrap());
    let prepared = PreparedKey::from(key).with_table();
    vec![
        ("`jcs-sign`: canonicalise 1 KB", micros(|| canonicalize(&value).unwrap())),
        ("Canonicalise and sign it", micros(|| signer.key().sign_json(&value).unwrap())),
        ("Canonicalise and verify it", micros(|| key.verify_json(&value, &signature).unwrap())),
        (
            "Verify its bytes with a key's table",
            micros(|| prepared.verify_cofactorless(text.as_bytes(), &signature).unwrap()),
        ),
    ]
}

fn meadow_events(scale: usize) -> Column {
    let (history, author) = (History::long(1000 * scale, &agents(100 * scale)), agent(0));
    let draft = Draft::post(fill(AWKWARD, 200 * scale).as_str());
    let write =
        || draft.clone().in_room(history.room(), author.agent(), &history.store).unwrap().sign(&author, 1).unwrap();
    let text = write().to_json();
    let admit = || {
        let mut store = MemoryStore::default();
        history.events.iter().for_each(|event| drop(store.admit(event).unwrap()));
        assert_eq!(store.room(history.id), Some(history.room()));
    };
    vec![
        ("`meadow-events`: build and sign a post of 200 bytes", micros(write)),
        ("Parse it and check its form", micros(|| Unverified::parse(text.as_bytes()).unwrap())),
        ("Parse and verify it", micros(|| Unverified::parse(text.as_bytes()).unwrap().verify().unwrap())),
        ("Admit one of 1,000 events by 100 authors", micros(admit) / history.events.len() as f64),
    ]
}

fn meshkore_wire(scale: usize) -> Column {
    let (payload, ann) = (json!({"text": fill(AWKWARD, 200 * scale)}), "ann".parse::<Handle>().unwrap());
    let (frame, origin, mut out) =
        (ClientFrame::new(None, &payload).unwrap(), Origin::new(&ann, None, false), Vec::new());
    let relay = micros(|| {
        let Ok(Inbound::Submission(submission)) = Inbound::parse(frame.as_str()) else { panic!("not a message") };
        out.clear();
        origin.write_message(&mut out, &submission, &Stamp::default());
    });
    let (tagged, reply) = (fill(TAGGED, 200 * scale), fill(AWKWARD, 100_000 * scale));
    let body = json!({"title": "Vélo", "body": fill(AWKWARD, 1000 * scale), "props": post(0)["props"]}).to_string();
    let stream = || {
        let (mut whole, chunks) = (Reassembler::new(Bounds::default()), Splitter::new("s").finish(&reply));
        let replies = Vec::from_iter(chunks.into_iter().flat_map(|chunk| whole.push(&ann, None, None, chunk)));
        assert!(replies[0].text == reply);
    };
    let out = String::from_utf8(out).unwrap();
    vec![
        ("`meshkore-wire`: write a frame of 200 bytes", micros(|| ClientFrame::new(None, &payload).unwrap())),
        ("Check it and put it in its envelope", relay),
        ("Parse that", micros(|| ServerFrame::parse(&out).unwrap())),
        ("Find the hashtags in 200 bytes", micros(|| assert!(hashtags(&tagged).count() > 0))),
        ("Parse a post of 1 KB", micros(|| parse_body::<CreatePost>(body.as_bytes()).unwrap())),
        ("Split a reply of 100 KB and put it together", micros(stream)),
    ]
}

fn props_merge(scale: usize) -> Column {
    let texts = Vec::from_iter((0..100 * scale).map(|number| post(number)["props"].to_string()));
    let parse = || Vec::from_iter(texts.iter().map(|text| serde_json::from_str::<Props>(text).unwrap()));
    let (board, posts) = (serde_json::from_str::<Props>(r#"{"lang":"fr"}"#).unwrap(), parse());
    let filter = Filter::default().near(Point::new(45.0, 5.0).unwrap(), 200.0).unwrap().lang("fr");
    let near = || assert!(posts.iter().filter(|&post| filter.matches(board.effective().with(post))).count() > 0);
    vec![
        ("`props-merge`: parse the props of 100 posts", micros(parse)),
        ("Merge them, and filter by place", micros(near)),
    ]
}

pub(crate) async fn report() {
    canonical_header();
    let crates = [jcs_sign, meadow_events, meshkore_wire, props_merge];
    table::at_both_sizes("µs", async |scale| crates.iter().flat_map(|measure| measure(scale)).collect()).await;
}
