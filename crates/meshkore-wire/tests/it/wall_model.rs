//! Plays a sequence of joins, sends and leaves on a Wall, and checks what every
//! seat is sent against the rules stated the slow way. The fuzzer runs it too.

use std::collections::BTreeSet;

use meshkore_wire::Visibility;
use meshkore_wire::frame::Inbound;
use meshkore_wire::wall::{Exposure, Member, Occupant, Transcript, Wall};
use serde_json::{Value, json};

const SEATS: usize = 8;
const NAMES: [&str; 4] = ["ann", "bob", "cy\"🌳", "nobody"];

#[derive(Default)]
struct Model {
    public: bool,
    seats: [Option<Occupant>; SEATS],
    sent: u64,
}

type Expected = [Vec<Value>; SEATS];

/// Each three bytes are one step.
pub(crate) fn check(public: bool, script: &[u8]) {
    let mut wall = Wall::new(if public { Visibility::Public } else { Visibility::Private }, 0);
    let mut model = Model { public, ..Model::default() };
    for step in script.chunks_exact(3) {
        let (seat, choice) = (usize::from(step[0]) % SEATS, usize::from(step[2]));
        let mut out = Transcript::default();
        let expected = match (&model.seats[seat], step[1] % 4) {
            (None, _) => {
                let occupant = occupant(public, usize::from(step[1]), choice);
                wall.join(seat, occupant.clone(), &mut out);
                model.change_seat(seat, Some(occupant))
            }
            (Some(_), 0) => {
                wall.leave(seat, &mut out);
                model.change_seat(seat, None)
            }
            (Some(_), kind) => {
                let to = match kind {
                    1 => Value::Null,
                    2 => json!(NAMES[choice % 4]),
                    _ => json!([NAMES[choice % 4], NAMES[choice / 4 % 4], NAMES[choice / 16 % 4]]),
                };
                let frame = json!({"to": to, "payload": choice}).to_string();
                let Ok(Inbound::Submission(submission)) = Inbound::parse(&frame) else { panic!("refused {frame}") };
                wall.submit(seat, &submission, 7, &mut out);
                model.send(seat, &to, choice)
            }
        };
        for (seat, expected) in expected.iter().enumerate() {
            let got: Vec<Value> = out.take(seat).iter().map(|frame| serde_json::from_str(frame).unwrap()).collect();
            assert_eq!(&got, expected, "seat {seat} of {:?}", model.seats);
        }
    }
}

fn occupant(public: bool, kind: usize, choice: usize) -> Occupant {
    let name = NAMES[choice % 3];
    let exposure = match kind % 8 {
        0 if public => return Occupant::Spectator,
        0 | 1 => return Occupant::Monitor,
        2 | 3 => Exposure::Ghost,
        4 | 5 => Exposure::Masked(format!("anon-{}", 9 - choice % 3).parse().unwrap()),
        _ => Exposure::Public,
    };
    let did = (choice & 8 != 0).then(|| "did:key:z6".parse().unwrap());
    Occupant::Member(Member { handle: name.parse().unwrap(), did, exposure, has_token: !public, verified: false })
}

/// The name and `did` by which `viewer` knows `member`, if it may know of it.
fn seen(viewer: &Occupant, member: &Member) -> Option<(String, Value)> {
    match (viewer, &member.exposure) {
        (_, Exposure::Ghost) => None,
        (Occupant::Spectator, Exposure::Masked(alias)) => Some((alias.to_string(), Value::Null)),
        _ => Some((member.handle.to_string(), json!(member.did))),
    }
}

fn as_member(occupant: &Occupant) -> Option<&Member> {
    if let Occupant::Member(member) = occupant { Some(member) } else { None }
}

impl Model {
    fn members(&self) -> impl Iterator<Item = &Member> {
        self.seats.iter().flatten().filter_map(as_member)
    }

    fn roster(&self, viewer: &Occupant) -> BTreeSet<String> {
        let others = self.members().filter(|member| as_member(viewer).is_none_or(|me| me.handle != member.handle));
        others.filter_map(|member| Some(seen(viewer, member)?.0)).collect()
    }

    /// Presence is exactly the change in what each seat's roster should show.
    fn change_seat(&mut self, seat: usize, new: Option<Occupant>) -> Expected {
        let before = self.seats.each_ref().map(|viewer| viewer.as_ref().map(|viewer| self.roster(viewer)));
        let status = if new.is_some() { "online" } else { "offline" };
        let old = std::mem::replace(&mut self.seats[seat], new.clone());
        let mover = new.or(old).unwrap();
        std::array::from_fn(|other| match (&self.seats[other], &before[other]) {
            (Some(viewer), None) => {
                let me = as_member(viewer);
                vec![json!({
                    "kind": "ready", "you": me.map(|me| &me.handle), "you_did": me.map(|me| &me.did),
                    "public": self.public, "owner": me.map_or(*viewer == Occupant::Monitor, |me| me.has_token),
                    "online": self.roster(viewer), "sent": self.sent,
                })]
            }
            (Some(viewer), Some(before)) if *before != self.roster(viewer) => {
                let (agent, did) = seen(viewer, as_member(&mover).unwrap()).unwrap();
                vec![json!({"kind": "presence", "agent": agent, "did": did, "status": status})]
            }
            _ => vec![],
        })
    }

    fn send(&mut self, from: usize, to: &Value, payload: usize) -> Expected {
        let mut expected = Expected::default();
        let Some(Occupant::Member(sender)) = &self.seats[from] else {
            expected[from].push(json!({"kind": "error", "error": "read_only", "detail": "a monitor cannot send"}));
            return expected;
        };
        self.sent += 1;
        let mut reached = BTreeSet::new();
        for (seat, viewer) in self.seats.iter().enumerate().filter(|(seat, _)| *seat != from) {
            let Some(viewer) = viewer.as_ref().filter(|viewer| to.is_null() || self.gets_direct(viewer, to)) else {
                continue;
            };
            let origin = match viewer {
                Occupant::Spectator => seen(viewer, sender),
                _ => Some((sender.handle.to_string(), json!(sender.did))),
            };
            let Some((name, did)) = origin else { continue };
            let mut frame =
                json!({"kind": "message", "from": name, "to": to, "ts": 7, "seq": self.sent, "payload": payload});
            if !did.is_null() {
                frame["from_did"] = did;
            }
            expected[seat].push(frame);
            reached.extend(as_member(viewer).filter(|m| m.exposure != Exposure::Ghost).map(|m| &m.handle));
        }
        expected[from].push(json!({"kind": "ack", "to": to, "delivered": reached.len()}));
        expected
    }

    fn gets_direct(&self, viewer: &Occupant, to: &Value) -> bool {
        let Some(me) = as_member(viewer) else { return !self.public };
        let name = json!(me.handle);
        let named = *to == name || to.as_array().is_some_and(|list| list.contains(&name));
        let visibly_held = self.members().any(|other| other.handle == me.handle && other.exposure != Exposure::Ghost);
        named && (me.exposure != Exposure::Ghost || !visibly_held)
    }
}
