use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::to_bytes;
use axum::http::Request;
use meadow_events::api::sign_request;
use meadow_events::json::{Members, Writer};
use meadow_events::peer::{SinceRequest, path};
use meadow_events::*;
use meadow_server::*;
use parking_lot::Mutex;
use serde_json::Value as Json;
use tempfile::TempDir;
use tower::ServiceExt;

use crate::histories::signer;

/// A call from one node to another.
#[derive(Clone, Debug)]
pub(crate) struct Sent {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) path: String,
    pub(crate) body: String,
    pub(crate) answer_bytes: usize,
}

pub(crate) enum Fate {
    Deliver,
    Lose,
    LoseAnswer,
    Repeat,
    /// It times out, and arrives at some later time.
    Delay,
    Stall,
    Answer(u16, String),
    Rewrite(fn(&mut Json)),
}

type Rule = Arc<dyn Fn(&Sent) -> Fate + Send + Sync>;

#[derive(Default)]
pub(crate) struct Wires {
    routers: Mutex<HashMap<usize, Router>>,
    rule: Mutex<Option<Rule>>,
    pub(crate) delayed: Mutex<Vec<Sent>>,
    pub(crate) log: Mutex<Vec<Sent>>,
}

pub(crate) async fn request(router: Router, method: &str, path: &str, body: String) -> (u16, Vec<u8>) {
    let request = Request::builder().method(method).uri(path).body(body).unwrap();
    let response = router.oneshot(request).await.unwrap();
    (response.status().as_u16(), to_bytes(response.into_body(), usize::MAX).await.unwrap().into())
}

impl Wires {
    pub(crate) async fn deliver(&self, sent: &Sent) -> (u16, Vec<u8>) {
        let Some(router) = self.routers.lock().get(&sent.to).cloned() else { return (502, Vec::new()) };
        request(router, "POST", &sent.path, sent.body.clone()).await
    }
}

struct Port(usize, Arc<Wires>);

impl std::fmt::Debug for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl Transport for Port {
    fn send(&self, call: Call) -> Reply<'_> {
        let (Self(from, wires), (to, path)) = (self, call.url["http://n".len()..].split_once(".test").unwrap());
        let (to, path, body) = (to.parse().unwrap(), path.into(), call.body.unwrap());
        let sent = Sent { from: *from, to, path, body, answer_bytes: 0 };
        let rule = wires.rule.lock().clone();
        Box::pin(async move {
            let answer = match rule.map_or(Fate::Deliver, |rule| rule(&sent)) {
                Fate::Deliver => Some(wires.deliver(&sent).await),
                Fate::Lose => None,
                Fate::LoseAnswer => Some(wires.deliver(&sent).await).filter(|_| false),
                Fate::Repeat => Some(tokio::join!(wires.deliver(&sent), wires.deliver(&sent)).1),
                Fate::Delay => {
                    wires.delayed.lock().push(sent.clone());
                    None
                }
                Fate::Stall => std::future::pending().await,
                Fate::Answer(status, body) => Some((status, body.into())),
                Fate::Rewrite(change) => {
                    let (status, body) = wires.deliver(&sent).await;
                    let mut json = serde_json::from_slice(&body).unwrap();
                    change(&mut json);
                    Some((status, json.to_string().into()))
                }
            };
            let answer_bytes = answer.as_ref().map_or(0, |(_, body)| body.len());
            wires.log.lock().push(Sent { answer_bytes, ..sent });
            if answer_bytes > call.max_bytes {
                return Err(OutboundError::TooLarge(call.max_bytes));
            }
            answer.ok_or(OutboundError::Timeout)
        })
    }
}

/// Nodes that all list each other.
pub(crate) struct Net {
    pub(crate) nodes: Vec<Node>,
    pub(crate) wires: Arc<Wires>,
    pub(crate) time: ManualClock,
    keys: Vec<SigningKey>,
    configs: Vec<Config>,
    _folder: TempDir,
}

impl Drop for Net {
    fn drop(&mut self) {
        self.wires.routers.lock().clear();
    }
}

pub(crate) fn id_of(key: &SigningKey) -> NodeId {
    NodeId::from_bytes(key.verifying_key().as_bytes())
}

/// Members given as the text of an object.
struct Fields(Json);

impl Members for Fields {
    fn write_members(&self, out: &mut Writer) {
        for (name, value) in self.0.as_object().unwrap() {
            out.member(name, &json::Raw::from_safe(value.to_string()));
        }
    }
}

impl Net {
    pub(crate) async fn of(count: u8) -> Self {
        Self::with(&Vec::from_iter((0..count).map(|node| [200 + node; 32])), 1_800_000_000, |_| {}).await
    }

    pub(crate) async fn with(seeds: &[[u8; 32]], unix_secs: u64, adjust: impl Fn(&mut Config)) -> Self {
        let (folder, time, wires) =
            (tempfile::tempdir().unwrap(), ManualClock::at_unix_secs(unix_secs), Arc::default());
        let keys = Vec::from_iter(seeds.iter().map(SigningKey::from_seed));
        let entry = |(node, key)| format!("{}@http://n{node}.test", id_of(key)).parse().unwrap();
        let (mut configs, mut nodes) = (Vec::new(), Vec::new());
        for (node, seed) in seeds.iter().enumerate() {
            let mut config = Config::new(folder.path().join(node.to_string()));
            (config.clock, config.limits) = (time.clock(), WriteLimits::NONE);
            config.federation.peers = keys.iter().enumerate().map(entry).collect();
            config.federation.round_interval = None;
            config.federation.transport = Arc::new(Port(node, Arc::clone(&wires)));
            adjust(&mut config);
            Operator::node_id(&config.data_dir).await.unwrap();
            let file = hedgerow_store::rusqlite::Connection::open(config.data_dir.join("meadow.db")).unwrap();
            file.execute("UPDATE node SET seed = ?", [seed]).unwrap();
            drop(file);
            nodes.push(Node::open(config.clone()).await.unwrap());
            configs.push(config);
        }
        wires.routers.lock().extend(nodes.iter().map(Node::peer_router).enumerate());
        Self { nodes, wires, time, keys, configs, _folder: folder }
    }

    pub(crate) fn folder(&self, node: usize) -> &Path {
        &self.configs[node].data_dir
    }

    /// Starts a node again. Unless it stops `cleanly`, it saves nothing on its way out.
    pub(crate) async fn restart(&mut self, node: usize, cleanly: bool) {
        self.restart_after(node, cleanly, || {}).await;
    }

    pub(crate) async fn restart_after(&mut self, node: usize, cleanly: bool, meanwhile: impl FnOnce()) {
        self.wires.routers.lock().remove(&node);
        let old = self.nodes.remove(node);
        if cleanly {
            old.close().await
        } else {
            drop(old)
        }
        meanwhile();
        let new = loop {
            match Node::open(self.configs[node].clone()).await {
                Err(Error::InUse(_)) => tokio::task::yield_now().await,
                opened => break opened.unwrap(),
            }
        };
        self.wires.routers.lock().insert(node, new.peer_router());
        self.nodes.insert(node, new);
    }

    pub(crate) fn rule(&self, rule: impl Fn(&Sent) -> Fate + Send + Sync + 'static) {
        *self.wires.rule.lock() = Some(Arc::new(rule));
    }

    pub(crate) fn pass(&self, seconds: u64) {
        self.time.advance(Duration::from_secs(seconds));
    }

    pub(crate) fn take_log(&self) -> Vec<Sent> {
        std::mem::take(&mut self.wires.log.lock())
    }

    /// Gives a node events, as from their authors.
    pub(crate) async fn give(&self, node: usize, events: &[VerifiedEvent]) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for run in events.chunk_by(|one, next| one.author() == next.author() && next.body().kind() != Kind::RoomCreate)
        {
            let origin = Origin::Client { agent: run[0].author(), may_create: true };
            let offers = run.iter().cloned().map(Offer::from).collect();
            outcomes.extend(self.nodes[node].intake(origin, offers).await.unwrap().outcomes);
        }
        outcomes
    }

    pub(crate) async fn report(&self, node: usize, report: Report) {
        let (by, now) = (signer(77), self.time.clock().unix_millis());
        let body = sign_request(&api::ReportRequest { report }, by.agent(), by.key(), now).unwrap();
        assert_eq!(request(self.nodes[node].router(), "POST", api::path::REPORT, body).await.0, 200);
    }

    pub(crate) async fn push(&self, from: usize, to: usize) -> Result<(), PeerError> {
        self.nodes[from].push_to(self.nodes[to].id()).await
    }

    pub(crate) async fn fill(&self, node: usize, from: usize) -> Result<(), PeerError> {
        self.nodes[node].fill_holes_from(self.nodes[from].id()).await
    }

    pub(crate) async fn compare(&self, node: usize, with: usize) -> Result<(), PeerError> {
        self.nodes[node].compare_with(self.nodes[with].id()).await
    }

    pub(crate) fn record(&self, node: usize, of: usize) -> PeerRecord {
        self.nodes[node].peers().unwrap().into_iter().find(|peer| peer.id == self.nodes[of].id()).unwrap()
    }

    /// Calls `to` with the key of `from`.
    pub(crate) async fn call(&self, from: usize, to: usize, path: &str, body: Json) -> (u16, Json) {
        let (key, now) = (&self.keys[from], self.time.clock().unix_millis());
        let body = sign_request(&Fields(body), id_of(key), key, now).unwrap();
        let (status, answer) = request(self.nodes[to].peer_router(), "POST", path, body).await;
        (status, serde_json::from_slice(&answer).unwrap())
    }

    pub(crate) async fn ask(&self, node: usize, path: &str, body: Json) -> Json {
        let (status, answer) = self.call((node + 1) % self.nodes.len(), node, path, body).await;
        assert_eq!(status, 200, "{answer}");
        answer
    }

    /// The events of a room, and whether each has its content.
    pub(crate) async fn events(&self, node: usize, room: RoomId) -> BTreeMap<EventId, bool> {
        let (mut held, mut next) = (BTreeMap::new(), SinceRequest { room: room.into(), heads: None, cursor: Some(0) });
        while next.cursor.is_some() {
            let page = self.ask(node, path::SINCE, as_json(&next)).await;
            let entry = |event: &Json| (event["id"].as_str().unwrap().parse().unwrap(), event["content"].is_string());
            held.extend(page["events"].as_array().unwrap().iter().map(entry));
            next.cursor = page["cursor"].as_u64().map(|cursor| cursor as u32);
        }
        held
    }

    pub(crate) async fn metric(&self, node: usize, name: &str) -> u64 {
        let text = String::from_utf8(request(self.nodes[node].metrics_router(), "GET", "/metrics", "".into()).await.1);
        text.unwrap().lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap()
    }
}

pub(crate) fn as_json(value: &impl json::ToJson) -> Json {
    serde_json::from_str(&value.to_json()).unwrap()
}

pub(crate) fn register(by: &Signer) -> VerifiedEvent {
    let (fields, key) = (ProfileFields { name: Some("ann".into()), ..Default::default() }, Some(by.agent().key()));
    Draft::new(Body::Register(fields, EncryptionKeys { curve25519: key, fallback: key })).sign(by, 0).unwrap()
}

/// A public room with one member, who writes it.
pub(crate) struct Diary {
    pub(crate) id: RoomId,
    pub(crate) owner: Signer,
    pub(crate) events: Vec<VerifiedEvent>,
}

impl Diary {
    pub(crate) fn new(owner: u8) -> Self {
        let owner = signer(owner);
        let create = Draft::create(RoomType::Public).sign(&owner, 0).unwrap();
        let mut room = Self { id: create.room().unwrap(), owner, events: vec![create] };
        room.add(Draft::member(room.owner.agent(), Membership::Join));
        room
    }

    pub(crate) fn add(&mut self, draft: Draft) -> VerifiedEvent {
        self.add_after(self.events.len() - 1, draft)
    }

    pub(crate) fn add_after(&mut self, parent: usize, draft: Draft) -> VerifiedEvent {
        let auth = self.events.iter().take(2).map(|event| event.id()).collect();
        let draft = draft.citing(self.id, vec![self.events[parent].id()], auth);
        self.events.push(draft.sign(&self.owner, self.events.len() as u64).unwrap());
        self.events[self.events.len() - 1].clone()
    }
}
