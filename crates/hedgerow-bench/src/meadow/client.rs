//! `meadow-client` against a node, on SQLite with every commit synced.

use std::sync::Arc;
use std::time::{Duration, Instant};

use meadow_client::{About, Client, Delivery, Error, Http, InMemory, Mode, Options, Reply, Transport};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::history::{History, agents};
use super::node::bare_verifications;
use super::publish;
use crate::server::{Server, data_folder};
use crate::table::{self, Column, figure, median, millis, typical_millis};
use crate::text::{AWKWARD, fill};

struct Bench {
    node: Server,
    homes: TempDir,
    text: String,
}

/// Notes when the node last answered.
struct Stamping(Http, Arc<Mutex<Instant>>);

#[async_trait::async_trait]
impl Transport for Stamping {
    async fn call(&self, path: &str, body: Option<String>, hold: Duration) -> Result<Reply, Error> {
        self.0.call(path, body, hold).await.inspect(|_| *self.1.lock() = Instant::now())
    }
}

impl Bench {
    fn new() -> Self {
        Self { node: Server::unlimited_node(), homes: data_folder(), text: fill(AWKWARD, 200) }
    }

    fn http(&self) -> Http {
        Http::new(&self.node.url()).unwrap()
    }

    async fn on_disk(&self, name: &str) -> Client {
        let client = Client::open(self.homes.path().join(name), &self.node.url()).await.unwrap();
        client.register(name).await.unwrap();
        client
    }

    async fn in_memory(&self, transport: impl Transport) -> Client {
        let client = Client::new(InMemory::default(), transport, Options::default()).await.unwrap();
        client.register("member").await.unwrap();
        client
    }

    /// The µs for each event to fetch, verify and store a room, and then the ms for a post and for a page of history.
    async fn public_room(&self, events: usize, authors: usize) -> [f64; 3] {
        let (reader, authors) = (self.on_disk(&format!("reader-{authors}")).await, agents(authors));
        let history = History::long(events, &authors);
        publish(&self.node, &authors, &history.events).await;
        let read = millis(async { reader.preview(history.id).await.unwrap() }).await;
        assert_eq!(reader.history(history.id, None, 1).unwrap()[0].id, history.heads()[0]);
        reader.join(history.id).await.unwrap();
        let post = async || assert_eq!(reader.post(history.id, &*self.text).await.unwrap().delivery, Delivery::Sent);
        let page = async || assert_eq!(reader.history(history.id, None, 50).unwrap().len(), 50);
        [read * 1e3 / events as f64, typical_millis(51, post).await, typical_millis(51, page).await]
    }

    /// The ms for a first post and for later ones, and the µs for a member to fetch and decrypt each.
    async fn private_room(&self, size: usize) -> [f64; 3] {
        const POSTS: usize = 201;
        let (owner, mut members) = (self.on_disk("owner").await, vec![self.on_disk("member").await]);
        let (room, _) = owner.create_room(Mode::Private, About::default()).await.unwrap();
        while members.len() < size {
            members.push(self.in_memory(self.http()).await);
        }
        for member in &members {
            owner.invite(room, member.id(), None).await.unwrap();
        }
        let post = async || assert_eq!(owner.post(room, &*self.text).await.unwrap().delivery, Delivery::Sent);
        let first = millis(post()).await;
        members[0].join(room).await.unwrap();
        let later = typical_millis(POSTS, post).await;
        let read = millis(async { members[0].sync().await.unwrap() }).await;
        let heard = members[0].unread(2 * POSTS).unwrap();
        assert!(heard.len() == POSTS + 1 && heard.iter().all(|message| message.text.as_ref() == Some(&self.text)));
        [first, later, read * 1e3 / POSTS as f64]
    }

    /// The ms for a sync with nothing new, and from a DM's acceptance until a waiting reader has its text.
    async fn live(&self) -> [f64; 2] {
        let accepted = Arc::new(Mutex::new(Instant::now()));
        let (ann, bob) = (self.in_memory(Stamping(self.http(), accepted.clone())).await, self.on_disk("bob").await);
        bob.join(ann.dm(bob.id(), "hello").await.unwrap().room.unwrap()).await.unwrap();
        let mut delays = Vec::new();
        for _ in 0..101 {
            bob.mark_read(bob.unread(9).unwrap().iter().map(|message| message.id)).await.unwrap();
            bob.wait(Duration::ZERO).await.unwrap();
            let arrival = async {
                while bob.unread(1).unwrap().is_empty() {
                    bob.wait(Duration::from_secs(10)).await.unwrap();
                }
                Instant::now()
            };
            let sending = async {
                tokio::time::sleep(Duration::from_millis(2)).await;
                ann.dm(bob.id(), &*self.text).await.unwrap();
            };
            let (arrived, ()) = tokio::join!(arrival, sending);
            delays.push((arrived - *accepted.lock()).as_secs_f64() * 1e3);
        }
        [typical_millis(101, async || bob.sync().await.unwrap()).await, median(delays)]
    }
}

async fn measure(scale: usize) -> Column {
    let bench = Bench::new();
    let [read, post, page] = bench.public_room(5000 * scale, 10).await;
    let [crowded, ..] = bench.public_room(2000 * scale, 200 * scale).await;
    let [first, later, decrypt] = bench.private_room(20 * scale).await;
    vec![
        ("µs for each event to fetch, verify and store 5,000 by 10 authors", read),
        ("The same for 2,000 by 200 authors", crowded),
        ("ms for a post after those 5,000, until it is sent", post),
        ("ms for their last 50 messages", page),
        ("ms for a first encrypted post to 20 members, with fetching their keys", first),
        ("ms for a later one", later),
        ("µs for a member to fetch and decrypt each", decrypt),
    ]
}

pub(crate) async fn report() {
    table::at_both_sizes("Measure", measure).await;
    let ([sync, delay], bare) = (Bench::new().live().await.map(figure), figure(1e6 / bare_verifications()));
    println!("\nA bare verification takes {bare} µs, and a sync with nothing new {sync} ms.");
    println!("A waiting reader has a DM's text {delay} ms after the node accepts it.");
}
