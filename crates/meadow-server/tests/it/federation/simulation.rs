//! Random writes on a failing network, and then the same rooms, chains and reports on every node.
//!
//! `MEADOW_SEEDS=FIRST..END` picks the seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use meadow_events::peer::path;
use meadow_events::*;
use meadow_server::Outcome;
use serde_json::json;

use super::network::{Fate, Net, register};
use crate::histories::{generate, signer};

const NODES: usize = 4;
const STEPS: u64 = 90;

/// All that any node has stored.
struct World {
    net: Net,
    rng: Rng,
    model: MemoryStore,
    rooms: BTreeMap<RoomId, Vec<VerifiedEvent>>,
    /// Each agent event, with the key that follows it.
    links: Vec<(EventId, Signer)>,
    reports: BTreeSet<String>,
}

impl World {
    async fn give(&mut self, node: usize, event: VerifiedEvent) -> bool {
        let stored = matches!(self.net.give(node, std::slice::from_ref(&event)).await[0], Outcome::Stored(_));
        match event.room() {
            _ if !stored => {}
            Some(room) => {
                assert!(self.model.admit(&event).unwrap().verdict().is_some());
                self.rooms.entry(room).or_default().push(event);
            }
            None => drop(self.model.admit_agent_event(&event).unwrap()),
        }
        stored
    }

    /// Someone writes on the heads that `node` has.
    async fn write(&mut self, node: usize, step: u64) {
        let id = *self.rng.choice(self.rooms.keys()).unwrap();
        let Some(seen) = self.net.nodes[node].room(id).unwrap() else { return };
        let (room, parents) = (self.model.room(id).unwrap().clone(), Vec::from_iter(seen.room.heads()));
        let (author, other) = (signer(self.rng.u8(..6) % 4).agent(), signer(self.rng.u8(..4)).agent());
        let state = resolve(&room, &parents, &self.model).unwrap();
        let (key, mut power) = (state.room_key(author).unwrap(), state.power().unwrap());
        let (link, mut by) =
            self.links.iter().find(|(_, by)| Key::from(by.key().verifying_key()) == key).unwrap().clone();
        let earlier = self.rng.choice(&self.rooms[&id]).unwrap().clone();
        let draft = match self.rng.u8(..16) {
            0..3 => Draft::member(author, Membership::Join),
            3 | 4 => Draft::member(other, Membership::Ban),
            5 => Draft::member(other, Membership::Leave),
            6..9 => {
                power.levels = power.levels.with(Threshold::Power, 50);
                power.users.insert(other, [0, 50, 75][self.rng.usize(..3)]);
                Draft::new(Body::Power(power))
            }
            9 => Draft::new(Body::Delete(earlier.id())),
            10 => {
                let new = SigningKey::from_seed(&[100 + step as u8; 32]);
                let rotate = Draft::new(Body::Rotate(new.verifying_key().into())).after(link).sign(&by, step).unwrap();
                if !self.give(node, rotate.clone()).await {
                    return;
                }
                by = Signer::rotated(author, new);
                self.links.push((rotate.id(), by.clone()));
                Draft::new(Body::Bind(rotate.id()))
            }
            11 => {
                if let Ok(report) = Report::new(&earlier, ReportReason::Spam, None, None) {
                    self.reports.insert(report.id().to_string());
                    self.net.report(node, report).await;
                }
                Draft::create(RoomType::Public)
            }
            _ => Draft::post(step.to_string().as_str()),
        };
        let event = match draft.sign(&signer(0), step) {
            Ok(create) => create,
            Err(_) => draft.on_parents(&room, parents, author, &self.model).unwrap().sign(&by, step).unwrap(),
        };
        self.give(node, event).await;
    }

    /// A call's fate follows from the seed and the call, and not from the order in which calls are made.
    fn trouble(&mut self) {
        let (side, salt) = (self.rng.u8(..16) * u8::from(self.rng.bool()), self.rng.u64(..));
        self.net.rule(move |sent| {
            let mut draw = DefaultHasher::new();
            (salt, sent.from, sent.to, &sent.path, sent.body.len()).hash(&mut draw);
            match draw.finish() % 16 {
                _ if (side >> sent.from ^ side >> sent.to) & 1 == 1 => Fate::Lose,
                0 => Fate::Lose,
                1 => Fate::LoseAnswer,
                2 => Fate::Repeat,
                3 | 4 => Fate::Delay,
                _ => Fate::Deliver,
            }
        });
    }

    async fn step(&mut self, step: u64) {
        let node = self.rng.usize(..NODES);
        let other = (node + self.rng.usize(1..NODES)) % NODES;
        self.net.pass(1);
        match self.rng.u8(..32) {
            0..14 => self.write(node, step).await,
            14..22 => drop((self.net.push(node, other).await, self.net.fill(other, node).await)),
            22..25 => drop(self.net.compare(node, other).await),
            25..28 => self.trouble(),
            28 => self.net.restart(node, self.rng.bool()).await,
            _ => {
                let mut late = std::mem::take(&mut *self.net.wires.delayed.lock());
                self.rng.shuffle(&mut late);
                for sent in late {
                    self.net.wires.deliver(&sent).await;
                }
            }
        }
    }

    async fn check(&self, node: usize) {
        let Self { net, model, .. } = self;
        for (&id, events) in &self.rooms {
            let (room, theirs) = (model.room(id).unwrap(), net.nodes[node].room(id).unwrap().unwrap());
            let held = net.events(node, id).await;
            assert_eq!(BTreeSet::from_iter(held.keys().copied()), events.iter().map(|event| event.id()).collect());
            assert!(theirs.room.heads().eq(room.heads()));
            assert_eq!(theirs.slots, room.state(model).all().unwrap());
            for post in events.iter().filter(|event| event.content().is_some()) {
                let accepted = model.event(id, post.id()).unwrap().unwrap().verdict.is_accepted();
                assert!(held[&post.id()] == accepted || !model.deletions(id, post.id()).unwrap().is_empty());
            }
        }
        let head = |agent| (agent, model.head(agent).unwrap().unwrap().id);
        let heads = BTreeMap::from_iter((0..4).map(|agent| head(signer(agent).agent())));
        let heads =
            Vec::from_iter(heads.iter().map(|(agent, head)| json!({"agent": agent.as_str(), "head": head.as_str()})));
        assert_eq!(net.ask(node, path::AGENTS, json!({})).await["agents"], json!(heads));
        let listed = net.ask(node, path::REPORTS, json!({})).await;
        assert!(
            listed["reports"].as_array().unwrap().iter().map(|entry| entry["id"].as_str().unwrap()).eq(&self.reports)
        );
        assert_eq!(net.metric(node, "meadow_peer_offences_total").await, 0);
    }
}

async fn simulate(seed: u64) {
    let (net, rng) = (Net::of(NODES as u8).await, Rng::with_seed(seed));
    let (rooms, links, reports) = Default::default();
    let mut world = World { net, rng, model: MemoryStore::default(), rooms, links, reports };
    for (node, agent) in (0..4).map(signer).enumerate() {
        let event = register(&agent);
        world.links.push((event.id(), agent));
        world.give(node, event).await;
    }
    for event in generate(&[]).0 {
        world.give(0, event).await;
    }
    for node in 1..NODES {
        world.net.push(0, node).await.unwrap();
    }
    for step in 1..=STEPS {
        world.step(step).await;
    }
    world.net.rule(|_| Fate::Deliver);
    world.net.pass(600);
    // Twice around a ring: each node hears of the others only through its neighbour.
    for node in (0..2 * NODES - 1).map(|turn| turn % NODES) {
        world.net.compare(node, (node + NODES - 1) % NODES).await.unwrap();
    }
    for node in 0..NODES {
        world.check(node).await;
    }
}

#[tokio::test]
async fn nodes_converge_after_any_trouble() {
    let seeds = std::env::var("MEADOW_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        assert!(tokio::spawn(simulate(seed)).await.is_ok(), "with MEADOW_SEEDS={seed}..{}", seed + 1);
    }
}
