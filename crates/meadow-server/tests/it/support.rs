use std::path::Path;

use axum::body::{Body, to_bytes};
use axum::http::Request;
use meadow_events::api::*;
use meadow_events::json::{FromJson, Map, Members, from_slice};
use meadow_events::*;
use meadow_server::{Config, ManualClock, Node, Offer, Origin, Outcome, WriteLimits};
use tempfile::TempDir;
use tower::ServiceExt;

use crate::histories::{generate, signer};

/// A node, and a model of one room in which agents 0, 1 and 2 are joined and agent 1 moderates.
pub(crate) struct Rig {
    pub(crate) node: Node,
    pub(crate) time: ManualClock,
    pub(crate) model: MemoryStore,
    pub(crate) room: RoomId,
    config: Config,
    folder: TempDir,
}

impl Rig {
    pub(crate) async fn empty(adjust: impl FnOnce(&mut Config)) -> Self {
        let (folder, time) = (tempfile::tempdir().unwrap(), ManualClock::at_unix_secs(1_800_000_000));
        let mut config = Config::new(folder.path());
        (config.clock, config.limits) = (time.clock(), WriteLimits::NONE);
        adjust(&mut config);
        let (events, model) = generate(&[]);
        Self {
            node: Node::open(config.clone()).await.unwrap(),
            time,
            model,
            room: events[0].room().unwrap(),
            config,
            folder,
        }
    }

    pub(crate) async fn new(adjust: impl FnOnce(&mut Config)) -> Self {
        let rig = Self::empty(adjust).await;
        rig.feed(&generate(&[]).0).await;
        rig
    }

    pub(crate) async fn restart(self) -> Self {
        self.node.close().await;
        Self { node: Node::open(self.config.clone()).await.unwrap(), ..self }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn files_hold(&self, text: &str) -> bool {
        // Another process reads them, since closing a file here would drop SQLite's locks on it.
        let found = std::process::Command::new("grep").args(["-rqaF", text]).arg(self.folder()).status().unwrap();
        assert!(matches!(found.code(), Some(0 | 1)));
        found.success()
    }

    /// Signs an event on the model's heads, and adds it to the model.
    pub(crate) fn write(&mut self, who: u8, draft: Draft) -> VerifiedEvent {
        self.write_on(who, draft, self.heads())
    }

    pub(crate) fn write_on(&mut self, who: u8, draft: Draft, parents: Vec<EventId>) -> VerifiedEvent {
        let (who, room) = (signer(who), self.model.room(self.room).unwrap());
        let event = draft.on_parents(room, parents, who.agent(), &self.model).unwrap().sign(&who, 1).unwrap();
        self.model.admit(&event).unwrap();
        event
    }

    pub(crate) fn heads(&self) -> Vec<EventId> {
        self.model.room(self.room).unwrap().heads().collect()
    }

    /// Offers events as a peer.
    pub(crate) async fn feed(&self, events: &[VerifiedEvent]) -> Vec<Outcome> {
        let offers = events.iter().cloned().map(Offer::from).collect();
        self.node.intake(Origin::Peer(self.node.id()), offers).await.unwrap().outcomes
    }

    pub(crate) async fn http(&self, method: &str, path: &str, body: String) -> (u16, Vec<u8>) {
        let request = Request::builder().method(method).uri(path).body(Body::from(body)).unwrap();
        let response = self.node.router().oneshot(request).await.unwrap();
        (response.status().as_u16(), to_bytes(response.into_body(), 4 << 20).await.unwrap().into())
    }

    pub(crate) fn signed(&self, who: u8, request: &impl Members) -> String {
        sign_request(request, signer(who).agent(), signer(who).key(), self.time.clock().unix_millis()).unwrap()
    }

    pub(crate) async fn call<T: for<'a> FromJson<'a>>(&self, who: u8, path: &str, request: &impl Members) -> T {
        let (status, body) = self.http("POST", path, self.signed(who, request)).await;
        assert_eq!(status, 200, "{}", String::from_utf8_lossy(&body));
        from_slice(&body).unwrap()
    }

    pub(crate) async fn sync(&self, who: u8, outbox: &[VerifiedEvent], heads: &[EventId]) -> SyncAnswer {
        let heads = Map(vec![(self.room.into(), heads.iter().copied().map(Named::Id).collect())]);
        self.call(who, path::SYNC, &SyncRequest { outbox: outbox.to_vec(), heads, ..Default::default() }).await
    }

    /// An event's content, or why it is withheld.
    pub(crate) async fn content(&self, event: &VerifiedEvent) -> Result<String, Option<Withheld>> {
        let mut answer: EventsAnswer = self.call(0, path::EVENTS, &EventsRequest { ids: vec![event.id()] }).await;
        let served = answer.events.remove(0);
        served.event.unwrap().verify().unwrap().content().map(Text::to_string).ok_or(served.withheld)
    }
}

/// The ids of the events in an answer.
pub(crate) fn read(answer: &SyncAnswer) -> Vec<EventId> {
    let lists = answer
        .rooms
        .0
        .iter()
        .filter_map(|(_, entry)| if let RoomEntry::Events { events, .. } = entry { Some(events) } else { None });
    lists.flatten().map(|served| served.event.as_ref().unwrap().event().id()).collect()
}
