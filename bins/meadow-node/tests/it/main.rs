//! Tests of the binary, as an operator runs it.
#![cfg(test)]

mod federation;
mod process;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::mpsc;
use std::time::UNIX_EPOCH;

use meadow_events::api::*;
use meadow_events::json::{FromJson, Members, from_slice};
use meadow_events::*;

use crate::process::{command, room_of, start};

/// `None` if no whole answer came.
fn call<T: for<'a> FromJson<'a>>(address: &str, path: &str, by: &Signer, request: &impl Members) -> Option<T> {
    let body = sign_request(request, by.agent(), by.key(), UNIX_EPOCH.elapsed().unwrap().as_millis() as u64).unwrap();
    let (mut stream, mut answer) = (TcpStream::connect(address).ok()?, String::new());
    stream
        .write_all(format!("POST {path} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .ok()?;
    stream.read_to_string(&mut answer).ok()?;
    from_slice(answer.split_once("\r\n\r\n")?.1.as_bytes()).ok()
}

#[test]
fn no_accepted_event_is_lost_to_a_kill_under_load() {
    let folder = tempfile::tempdir().unwrap();
    let (mut accepted, reader) = (Vec::new(), Signer::new(SigningKey::from_seed(&[99; 32])));
    for round in 0..3 {
        let (node, (sender, acknowledged)) = (start(folder.path(), &[]), mpsc::channel());
        for writer in 0..4 {
            let (address, sender) = (node.address.clone(), sender.clone());
            std::thread::spawn(move || {
                let owner = Signer::new(SigningKey::from_seed(&[round * 4 + writer; 32]));
                let mut events = room_of(&owner, 0);
                let mut next = || SyncRequest {
                    outbox: events.by_ref().take(5).collect(),
                    limit_bytes: Some(1),
                    ..Default::default()
                };
                while let Some(answer) = call::<SyncAnswer>(&address, path::SYNC, &owner, &next()) {
                    answer.accepted.into_iter().for_each(|id| sender.send(id).unwrap());
                }
            });
        }
        drop(sender);
        accepted.extend(acknowledged.iter().take(150));
        drop(node);
        accepted.extend(acknowledged);
    }
    assert!(accepted.len() >= 450);
    let node = start(folder.path(), &[]);
    let address = node.address.clone();
    for ids in accepted.chunks(MAX_FETCHED) {
        let answer: EventsAnswer = call(&address, path::EVENTS, &reader, &EventsRequest { ids: ids.to_vec() }).unwrap();
        assert_eq!((answer.unknown, answer.events.len()), (Vec::new(), ids.len()));
    }
}

#[test]
fn an_operator_handles_a_report_on_the_live_database() {
    let (folder, owner) = (tempfile::tempdir().unwrap(), Signer::new(SigningKey::from_seed(&[1; 32])));
    let data = folder.path().join("data");
    let run = |data: &Path, arguments: &[&str]| {
        let output = command(data).args(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(run(&data, &["reports"]).0, 1);
    let id = run(&data, &["id"]).1;
    let node = start(&data, &[]);
    let address = node.address.clone();
    let outbox: Vec<_> = room_of(&owner, 0).take(3).collect();
    let (post, report) = (outbox[2].id(), Report::new(&outbox[2], ReportReason::Spam, None, None).unwrap());
    let synced: SyncAnswer = call(&address, path::SYNC, &owner, &SyncRequest { outbox, ..Default::default() }).unwrap();
    assert_eq!(synced.node.unwrap().as_str(), id.trim());
    let report = call::<ReportAnswer>(&address, path::REPORT, &owner, &ReportRequest { report }).unwrap().report_id;

    let shown = run(&data, &["report", report.as_str()]).1;
    assert!(shown.contains(r"\u009bhello") && shown.contains("authors_current_key"), "{shown}");
    assert_eq!(run(&data, &["takedown", post.as_str(), "--report", report.as_str()]).0, 0);
    let answer: EventsAnswer = call(&address, path::EVENTS, &owner, &EventsRequest { ids: vec![post] }).unwrap();
    assert_eq!(answer.events[0].withheld, Some(Withheld::Operator));
    assert!(!run(&data, &["reports"]).1.contains(report.as_str()));

    assert_eq!(run(&data, &["backup", folder.path().join("meadow.db").to_str().unwrap()]).0, 0);
    assert_eq!(run(folder.path(), &["id"]).1, id);
    assert!(run(folder.path(), &["takedowns"]).1.contains(post.as_str()));
    assert_eq!([0, 1].map(|_| run(&data, &["restore", post.as_str()]).0), [0, 1]);
}
