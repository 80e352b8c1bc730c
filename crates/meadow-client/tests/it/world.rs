use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use meadow_client::{
    About, Client, Delivery, Error, Http, InMemory, Mode, Notice, Options, Reply, RoomId, Sent, Status, Store,
    Transport,
};
use meadow_server::{Config, Listener, ManualClock, Node, Operator, WriteLimits};
use parking_lot::Mutex;
use serde_json::Value;

pub(crate) const DAY: Duration = Duration::from_secs(86_400);

/// A node with its clock, and everything that has crossed the wire.
pub(crate) struct World {
    pub(crate) clock: ManualClock,
    pub(crate) node: Node,
    pub(crate) wire: Arc<Mutex<Vec<(String, String)>>>,
    folder: tempfile::TempDir,
    http: Arc<Mutex<Http>>,
}

type StandIn = fn(Value) -> Value;
type Tamper = Box<dyn FnMut(&str, &mut Value) -> Result<(), Error> + Send>;

/// What stands between one client and the node.
#[derive(Clone)]
pub(crate) struct Line {
    pub(crate) notices: Arc<Mutex<Vec<Notice>>>,
    requests: Arc<Mutex<Option<Tamper>>>,
    answers: Arc<Mutex<Option<Tamper>>>,
    stand_in: Arc<Mutex<Option<StandIn>>>,
    http: Arc<Mutex<Http>>,
    wire: Arc<Mutex<Vec<(String, String)>>>,
    clock: ManualClock,
}

pub(crate) struct Agent {
    client: Client,
    pub(crate) line: Line,
}

async fn start(folder: PathBuf, clock: &ManualClock, limits: WriteLimits) -> (Node, Http) {
    let mut config = Config::new(folder);
    (config.limits, config.clock) = (limits, clock.clock());
    let (node, listener) = (Node::open(config).await.unwrap(), Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap());
    let (http, serving) = (Http::new(&format!("http://{}", listener.local_addr())).unwrap(), node.clone());
    tokio::spawn(async move { serving.serve(listener, std::future::pending()).await });
    (node, http)
}

impl World {
    pub(crate) async fn new() -> Self {
        Self::limited(WriteLimits::NONE).await
    }

    pub(crate) async fn limited(limits: WriteLimits) -> Self {
        let (folder, clock) = (tempfile::tempdir().unwrap(), ManualClock::at_unix_secs(1_800_000_000));
        let (node, http) = start(folder.path().join("node"), &clock, limits).await;
        Self { clock, node, wire: Arc::default(), folder, http: Arc::new(Mutex::new(http)) }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn operator(&self) -> Operator {
        Operator::open(&self.path("node")).unwrap()
    }

    /// Copies the node's data as it is now, for `switch_to`.
    pub(crate) async fn snapshot(&self, name: &str) {
        let is_database = |file: &PathBuf| file.extension().is_some_and(|extension| extension == "db");
        let database =
            self.path("node").read_dir().unwrap().map(|file| file.unwrap().path()).find(is_database).unwrap();
        std::fs::create_dir(self.path(name)).unwrap();
        self.operator().backup(self.path(name).join(database.file_name().unwrap())).await.unwrap();
    }

    /// Puts a node with the data in `name` in the first one's place.
    pub(crate) async fn switch_to(&self, name: &str) {
        let (_, http) = start(self.path(name), &self.clock, WriteLimits::NONE).await;
        *self.http.lock() = http;
    }

    pub(crate) fn line(&self) -> Line {
        let (http, wire, clock) = (self.http.clone(), self.wire.clone(), self.clock.clone());
        Line {
            notices: Arc::default(),
            requests: Arc::default(),
            answers: Arc::default(),
            stand_in: Arc::default(),
            http,
            wire,
            clock,
        }
    }

    pub(crate) async fn open(&self, store: impl Store) -> Agent {
        let (line, clock) = (self.line(), self.clock.clock());
        let notices = line.notices.clone();
        let options = Options::default().clock(move || clock.unix_millis()).poll_interval(Duration::from_millis(1));
        let options = options.on_notice(move |notice| notices.lock().push(notice));
        Agent { client: Client::new(store, line.clone(), options).await.unwrap(), line }
    }

    pub(crate) async fn agents<const N: usize>(&self, names: [&str; N]) -> [Agent; N] {
        let mut agents = Vec::new();
        for name in names {
            agents.push(self.open(InMemory::default()).await);
            sent(agents[agents.len() - 1].register(name).await);
        }
        agents.try_into().ok().unwrap()
    }
}

impl Line {
    pub(crate) fn on_request(&self, tamper: impl FnMut(&str, &mut Value) -> Result<(), Error> + Send + 'static) {
        *self.requests.lock() = Some(Box::new(tamper));
    }

    pub(crate) fn on_answer(&self, tamper: impl FnMut(&str, &mut Value) -> Result<(), Error> + Send + 'static) {
        *self.answers.lock() = Some(Box::new(tamper));
    }

    /// Changes the events of each room in each answer.
    pub(crate) fn on_events(&self, mut tamper: impl FnMut(&mut Vec<Value>) + Send + 'static) {
        self.on_answer(move |_, answer| {
            let rooms = answer.get_mut("rooms").and_then(Value::as_object_mut).into_iter().flatten();
            rooms.filter_map(|(_, room)| room.get_mut("events")?.as_array_mut()).for_each(&mut tamper);
            Ok(())
        });
    }

    /// Answers in the node's place.
    pub(crate) fn instead(&self, answer: StandIn) {
        *self.stand_in.lock() = Some(answer);
    }

    pub(crate) fn cut(&self) {
        self.on_request(|_, _| Err(Error::Network("cut".into())));
    }

    pub(crate) fn mend(&self) {
        (*self.requests.lock(), *self.answers.lock(), *self.stand_in.lock()) = (None, None, None);
    }

    pub(crate) fn heard(&self, wanted: impl Fn(&Notice) -> bool) -> usize {
        self.notices.lock().iter().filter(|notice| wanted(notice)).count()
    }
}

fn tampered(tamper: &Mutex<Option<Tamper>>, path: &str, json: String) -> Result<String, Error> {
    let mut tamper = tamper.lock();
    let Some(tamper) = &mut *tamper else { return Ok(json) };
    let mut value = serde_json::from_str(&json).unwrap();
    tamper(path, &mut value).map(|()| value.to_string())
}

#[async_trait::async_trait]
impl Transport for Line {
    async fn call(&self, path: &str, body: Option<String>, hold: Duration) -> Result<Reply, Error> {
        let (body, http) =
            (body.map(|body| tampered(&self.requests, path, body)).transpose()?, self.http.lock().clone());
        if let (Some(answer), Some(body)) = (*self.stand_in.lock(), &body) {
            return Ok(Reply {
                status: 200,
                body: answer(serde_json::from_str(body).unwrap()).to_string().into(),
                date: None,
            });
        }
        let reply = http.call(path, body.clone(), hold).await?;
        let answer = String::from_utf8(reply.body).unwrap();
        self.wire.lock().push((path.into(), body.unwrap_or_default() + &answer));
        let date = Some(self.clock.clock().unix_millis());
        Ok(Reply { status: reply.status, body: tampered(&self.answers, path, answer)?.into(), date })
    }
}

impl std::ops::Deref for Agent {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Agent {
    /// Syncs, and takes the texts of the unread messages.
    pub(crate) async fn news(&self) -> Vec<String> {
        self.sync().await.unwrap();
        let unread = self.unread(1000).unwrap();
        self.mark_read(Vec::from_iter(unread.iter().map(|message| message.id))).await.unwrap();
        unread.into_iter().map(|message| message.text.unwrap()).collect()
    }

    pub(crate) async fn accept_all(&self) {
        self.sync().await.unwrap();
        for invitation in self.invitations().unwrap() {
            sent(self.join(invitation.room).await);
        }
    }

    pub(crate) fn statuses(&self, room: RoomId) -> Vec<Status> {
        self.history(room, None, 1000).unwrap().iter().map(|message| message.status).collect()
    }

    /// A room of this agent's that `others` have joined.
    pub(crate) async fn host(&self, mode: Mode, others: &[&Agent]) -> RoomId {
        let (room, _) = self.create_room(mode, About::named("room")).await.unwrap();
        for other in others {
            sent(self.invite(room, other.id(), None).await);
            sent(other.join(room).await);
        }
        self.sync().await.unwrap();
        room
    }
}

#[track_caller]
pub(crate) fn sent(result: Result<Sent, Error>) -> Sent {
    let sent = result.unwrap();
    assert_eq!(sent.delivery, Delivery::Sent);
    sent
}

/// Whether any file of a folder holds `text`.
pub(crate) fn folder_holds(folder: PathBuf, text: &str) -> bool {
    let holds = |bytes: Vec<u8>| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    folder.read_dir().unwrap().any(|file| holds(std::fs::read(file.unwrap().path()).unwrap()))
}
