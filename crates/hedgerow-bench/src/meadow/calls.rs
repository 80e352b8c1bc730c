//! Calls to a node: signed before the clock starts, and checked after it stops.

use std::collections::HashMap;
use std::time::Instant;

use futures_util::future::join_all;
use meadow_events::api::{MAX_OUTBOX, RoomEntry, SyncAnswer, SyncRequest, path, sign_request};
use meadow_events::json::{Map, from_slice};
use meadow_events::{EventId, RoomId, Signer, VerifiedEvent};

use super::history::{agent, now, registration};
use crate::server::Server;

pub(super) const IN_FLIGHT: usize = 16;

/// Panics at a wrong answer.
type Check<'a> = Box<dyn Fn(&[u8]) + 'a>;

pub(super) struct Call<'a> {
    pub(super) path: &'static str,
    pub(super) body: String,
    pub(super) check: Check<'a>,
}

/// Seconds.
pub(super) struct Spent {
    pub(super) cpu: f64,
    pub(super) wall: f64,
}

pub(super) fn signed(
    by: &Signer,
    outbox: &[VerifiedEvent],
    heads: &[(RoomId, Vec<EventId>)],
    limit_bytes: Option<u64>,
) -> String {
    let heads = heads.iter().map(|(room, heads)| ((*room).into(), heads.iter().map(|&head| head.into()).collect()));
    let request = SyncRequest { outbox: outbox.to_vec(), heads: Map(heads.collect()), limit_bytes, agents: Vec::new() };
    sign_request(&request, by.agent(), by.key(), now()).unwrap()
}

/// The events of an answer, whose attestation is verified as it is read.
pub(super) fn served(answer: &SyncAnswer) -> impl Iterator<Item = EventId> {
    assert!(answer.attestation.is_some() && answer.rejected.is_empty() && answer.pending.is_empty(), "{answer:?}");
    let lists = answer.rooms.0.iter().map(|(_, entry)| match entry {
        RoomEntry::Events { events, missing: false, .. } => events,
        other => panic!("{other:?}"),
    });
    lists.flatten().map(|served| served.event.as_ref().unwrap().event().id())
}

impl<'a> Call<'a> {
    /// A sync that must have all of `outbox` accepted, and be served exactly `unseen`.
    pub(super) fn sync(
        by: &Signer,
        outbox: &[VerifiedEvent],
        heads: &[(RoomId, Vec<EventId>)],
        unseen: &[VerifiedEvent],
    ) -> Self {
        let [sent, unseen] = [outbox, unseen].map(|events| Vec::from_iter(events.iter().map(|event| event.id())));
        let check = move |answer: &[u8]| {
            let answer: SyncAnswer = from_slice(answer).unwrap();
            assert!(served(&answer).eq(unseen.iter().copied()) && answer.accepted == sent, "{answer:?}");
        };
        Self { path: path::SYNC, body: signed(by, outbox, heads, None), check: Box::new(check) }
    }

    /// A sync that reads as little as it can.
    pub(super) fn write(by: &Signer, outbox: &[VerifiedEvent]) -> Self {
        let sent = Vec::from_iter(outbox.iter().map(|event| event.id()));
        let check = move |answer: &[u8]| assert_eq!(from_slice::<SyncAnswer>(answer).unwrap().accepted, sent);
        Self { path: path::SYNC, body: signed(by, outbox, &[], Some(1)), check: Box::new(check) }
    }

    /// The fewest calls that publish `events`.
    pub(super) fn writes(authors: &[Signer], events: &[VerifiedEvent]) -> Vec<Self> {
        let authors: HashMap<_, _> = authors.iter().map(|author| (author.agent(), author)).collect();
        let outboxes =
            events.chunk_by(|one, next| one.author() == next.author()).flat_map(|run| run.chunks(MAX_OUTBOX));
        outboxes.map(|outbox| Self::write(authors[&outbox[0].author()], outbox)).collect()
    }
}

/// Makes each lane's calls in order, with up to 16 lanes at once.
pub(super) async fn run(node: &Server, lanes: &[Vec<Call<'_>>]) -> Spent {
    let (waiting, start, cpu) = (parking_lot::Mutex::new(lanes.iter()), Instant::now(), node.cpu());
    let next = || waiting.lock().next();
    let work = async |_| {
        let (mut connection, mut answers) = (node.connect().await, Vec::new());
        for call in std::iter::from_fn(next).flatten() {
            answers.push((call, connection.http(&format!("POST {}", call.path), "", &call.body).await));
        }
        answers
    };
    let answers = join_all((0..IN_FLIGHT.min(lanes.len())).map(work)).await;
    let spent = Spent { cpu: node.cpu() - cpu, wall: start.elapsed().as_secs_f64() };
    answers.into_iter().flatten().for_each(|(call, answer)| (call.check)(answer.as_bytes()));
    spent
}

/// Makes calls whose order is free.
pub(super) async fn run_each(node: &Server, calls: impl IntoIterator<Item = Call<'_>>) -> Spent {
    run(node, &Vec::from_iter(calls.into_iter().map(|call| vec![call]))).await
}

/// Registers the first `count` agents.
pub(super) async fn register(node: &Server, count: usize) -> Spent {
    run_each(node, (0..count).map(|number| Call::write(&agent(number), &[registration(number)]))).await
}

pub(crate) async fn publish(node: &Server, authors: &[Signer], events: &[VerifiedEvent]) {
    run(node, &[Call::writes(authors, events)]).await;
}
