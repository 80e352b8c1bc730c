//! The client against a node in this process, over loopback, on SQLite with every commit synced.
//!
//! `cargo bench -p meadow-client [-- read post members live]`
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use meadow_client::events::api::{SyncAnswer, SyncRequest, path, sign_request};
use meadow_client::events::json::from_slice;
use meadow_client::events::{Draft, MemoryStore, Signer, SigningKey, VerifiedEvent};
use meadow_client::{
    About, Client, Delivery, Error, Http, InMemory, Membership, Mode, Options, Reply, RoomId, RoomType, Transport,
};
use meadow_server::{Config, Listener, Node, WriteLimits};
use parking_lot::Mutex;

struct Bench {
    folder: tempfile::TempDir,
    url: String,
}

#[tokio::main]
async fn main() {
    let folder = tempfile::tempdir().unwrap();
    let mut config = Config::new(folder.path().join("node"));
    config.limits = WriteLimits::NONE;
    let (node, listener) = (Node::open(config).await.unwrap(), Listener::bind("127.0.0.1:0".parse().unwrap()).unwrap());
    let bench = Bench { url: format!("http://{}", listener.local_addr()), folder };
    tokio::spawn(async move { node.serve(listener, std::future::pending()).await });

    let named: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wanted = |name: &str| named.is_empty() || named.iter().any(|arg| arg == name);
    if wanted("read") {
        bench.read(10).await;
        bench.read(2000).await;
    }
    if wanted("post") {
        bench.post().await;
    }
    if wanted("members") {
        bench.members().await;
    }
    if wanted("live") {
        bench.live(true).await;
        bench.live(false).await;
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

impl Bench {
    async fn client(&self, name: &str) -> Client {
        let client = Client::open(self.folder.path().join(name), &self.url).await.unwrap();
        client.register(name).await.unwrap();
        client
    }

    async fn client_in_memory(&self) -> Client {
        let client = Client::new(InMemory::default(), Http::new(&self.url).unwrap(), Options::default()).await.unwrap();
        client.register("member").await.unwrap();
        client
    }

    /// A public room of `events` in all, in which `authors` take turns to write 100 posts of 200 bytes, or fewer.
    async fn room(&self, events: usize, authors: usize) -> (RoomId, Vec<VerifiedEvent>) {
        let signer =
            |n: usize| Signer::new(SigningKey::from_seed(&std::array::from_fn(|at| (n >> (at % 2 * 8)) as u8)));
        let (http, mut graph) = (Http::new(&self.url).unwrap(), MemoryStore::default());
        let mut all = vec![Draft::create(RoomType::Public).sign(&signer(0), now()).unwrap()];
        graph.admit(&all[0]).unwrap();
        let (room, mut sent) = (all[0].room().unwrap(), 0);
        for turn in 0.. {
            let author = signer(turn % authors);
            while all.len() < events.min(sent + (events / authors).min(100)) {
                let joins = turn < authors && all.len() == sent.max(1);
                let post = || Draft::post(format!(r#"{{"text":"{:0189}"}}"#, all.len()).as_str());
                let draft = if joins { Draft::member(author.agent(), Membership::Join) } else { post() };
                let draft = draft.in_room(graph.room(room).unwrap(), author.agent(), &graph).unwrap();
                all.push(draft.sign(&author, now()).unwrap());
                graph.admit(&all[all.len() - 1]).unwrap();
            }
            let request = SyncRequest { outbox: all[sent..].to_vec(), limit_bytes: Some(1), ..Default::default() };
            let body = sign_request(&request, author.agent(), author.key(), now()).unwrap();
            let reply = http.call(path::SYNC, Some(body), Duration::ZERO).await.unwrap();
            sent += from_slice::<SyncAnswer>(&reply.body).unwrap().accepted.len();
            assert_eq!(sent, all.len());
            if sent == events {
                break;
            }
        }
        (room, all)
    }

    async fn read(&self, authors: usize) {
        let (room, events) = self.room(20_000, authors).await;
        let key =
            |event: &VerifiedEvent| meadow_client::events::VerifyingKey::from_bytes(&event.signing_key().to_bytes());
        let keys: Vec<_> = events.iter().map(|event| key(event).unwrap()).collect();
        let (mut bare, mut read) = (Vec::new(), Vec::new());
        for run in 0..3 {
            let start = Instant::now();
            for (event, key) in events.iter().zip(&keys) {
                key.verify_cofactorless(&event.id().to_bytes(), event.signature()).unwrap();
            }
            bare.push(start.elapsed());
            let (client, start) = (self.client(&format!("reader-{authors}-{run}")).await, Instant::now());
            client.preview(room).await.unwrap();
            read.push(start.elapsed());
            assert_eq!(client.history(room, None, 1).unwrap()[0].id, events[events.len() - 1].id());
        }
        let [bare, read] = [bare, read].map(|times| 20_000e6 / median(times));
        println!(
            "read 20,000 events by {authors} authors: {read:.0}/s; bare Ed25519 {bare:.0}/s; ratio {:.2}",
            read / bare
        );
    }

    async fn post(&self) {
        let mut posters = Vec::new();
        for events in [1000, 100_000] {
            let (room, client) = (self.room(events, 10).await.0, self.client(&format!("poster-{events}")).await);
            client.join(room).await.unwrap();
            posters.push((events, client, room, Vec::new()));
        }
        for _ in 0..100 {
            for (_, client, room, times) in &mut posters {
                let start = Instant::now();
                assert_eq!(client.post(*room, "hello").await.unwrap().delivery, Delivery::Sent);
                times.push(start.elapsed());
            }
        }
        for (events, _, _, times) in posters {
            println!("post after {events} events: {:.0} µs", median(times));
        }
    }

    async fn members(&self) {
        let (owner, mut members) = (self.client("owner").await, Vec::new());
        let (room, _) = owner.create_room(Mode::Private, About::default()).await.unwrap();
        for _ in 0..200 {
            let member = self.client_in_memory().await;
            owner.invite(room, member.id(), None).await.unwrap();
            members.push(member);
        }
        for which in ["first", "second"] {
            let start = Instant::now();
            assert_eq!(owner.post(room, which).await.unwrap().delivery, Delivery::Sent);
            println!("{which} post to 200 members: {:.1} ms", start.elapsed().as_secs_f64() * 1e3);
        }
        for member in members {
            member.join(room).await.unwrap();
            assert_eq!(member.unread(10).unwrap().len(), 2);
        }
    }

    async fn live(&self, on_disk: bool) {
        let answered = Arc::new(Mutex::new(Instant::now()));
        let transport = Stamping(Http::new(&self.url).unwrap(), answered.clone());
        let ann = Client::new(InMemory::default(), transport, Options::default()).await.unwrap();
        ann.register("ann").await.unwrap();
        let bob = if on_disk { self.client("bob").await } else { self.client_in_memory().await };
        let room = ann.dm(bob.id(), "hello").await.unwrap().room.unwrap();
        bob.join(room).await.unwrap();
        let (mut bare, mut fetching, mut arriving) = (Vec::new(), Vec::new(), Vec::new());
        let take = async || bob.mark_read(bob.unread(9).unwrap().iter().map(|message| message.id)).await.unwrap();
        for _ in 0..200 {
            ann.dm(bob.id(), "fetched").await.unwrap();
            for times in [&mut fetching, &mut bare] {
                let start = Instant::now();
                bob.sync().await.unwrap();
                times.push(start.elapsed());
            }
            take().await;
            bob.wait(Duration::ZERO).await.unwrap();
            let waiter = bob.clone();
            let arrival = tokio::spawn(async move {
                while waiter.unread(1).unwrap().is_empty() {
                    waiter.wait(Duration::from_secs(10)).await.unwrap();
                }
                Instant::now()
            });
            tokio::time::sleep(Duration::from_millis(2)).await;
            ann.dm(bob.id(), "awaited").await.unwrap();
            arriving.push(arrival.await.unwrap() - *answered.lock());
            take().await;
        }
        let [bare, fetching, arriving] = [bare, fetching, arriving].map(median);
        println!(
            "reader on disk: {on_disk}; sync with nothing new {bare:.0} µs, with one message {fetching:.0} µs; \
             from the node's acceptance until a waiting reader has the text {arriving:.0} µs"
        );
    }
}

/// Notes when the node last answered.
struct Stamping(Http, Arc<Mutex<Instant>>);

#[async_trait::async_trait]
impl Transport for Stamping {
    async fn call(&self, path: &str, body: Option<String>, hold: Duration) -> Result<Reply, Error> {
        self.0.call(path, body, hold).await.inspect(|_| *self.1.lock() = Instant::now())
    }
}
