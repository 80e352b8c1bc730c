//! The rules of one cluster's Wall: who is there, who hears what, and what an ack says.
//!
//! [`Wall`] is a state machine for a relay to drive. It knows no socket and no
//! clock: each connection is a numbered [`Seat`], and each frame goes to an
//! [`Outbound`], encoded once however many seats it is for.
//!
//! ```
//! use meshkore_wire::frame::Inbound;
//! use meshkore_wire::wall::{Exposure, Member, Occupant, Transcript, Wall};
//! use meshkore_wire::Visibility;
//!
//! let mut wall = Wall::new(Visibility::Public, 0);
//! let mut out = Transcript::default();
//! for (seat, name) in ["alice", "bob"].into_iter().enumerate() {
//!     let member = Member { handle: name.parse()?, did: None, exposure: Exposure::Public, has_token: false, verified: false };
//!     wall.join(seat, Occupant::Member(member), &mut out);
//! }
//!
//! let Inbound::Submission(hello) = Inbound::parse("hello")? else { unreachable!() };
//! wall.submit(0, &hello, 1_730_000_000, &mut out);
//! assert_eq!(out.take(0).last().unwrap(), r#"{"kind":"ack","to":null,"delivered":1}"#);
//! assert!(out.take(1).last().unwrap().ends_with(r#""seq":1,"payload":"hello"}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod outbound;
mod roster;
mod tags;

pub use outbound::{Lane, Outbound, Seat, Transcript};
pub use roster::{Exposure, Member, Occupant};
pub use tags::Tags;

use crate::frame::{Addressees, BoardFrame, Closed, Presence, Ready, ServerFrame, Stamp, Status, Submission};
use crate::{ApiError, ErrorCode, Handle, Visibility};
use roster::{Roster, Speaker};

/// One cluster's live state.
#[derive(Debug)]
pub struct Wall {
    visibility: Visibility,
    sent: u64,
    roster: Roster,
    tags: Tags,
}

impl Wall {
    /// An empty Wall whose latest message had the number `sent`.
    pub fn new(visibility: Visibility, sent: u64) -> Self {
        Self { visibility, sent, roster: Roster::default(), tags: Tags::default() }
    }

    /// The `seq` of the latest message.
    pub fn sent(&self) -> u64 {
        self.sent
    }

    /// Skips the numbers up to `sent`, which may have been used elsewhere. Never goes back.
    pub fn skip_to(&mut self, sent: u64) {
        self.sent = self.sent.max(sent);
    }

    /// How many handles a member's roster shows, its own included.
    pub fn visible_handles(&self) -> usize {
        self.roster.visible_handles()
    }

    /// The boards and posts that hashtags can name.
    pub fn tags_mut(&mut self) -> &mut Tags {
        &mut self.tags
    }

    /// A visible member that has proved a key under this handle.
    pub fn proved_by(&self, handle: &Handle) -> Option<&Member> {
        self.roster
            .holders(handle.as_str())
            .map(|(_, holder)| holder)
            .find(|holder| holder.verified && !holder.is_ghost())
    }

    /// Whether `member` may [`join`](Self::join): a handle that is held with a proof needs a proof of the same key.
    pub fn admits(&self, member: &Member) -> bool {
        self.proved_by(&member.handle).is_none_or(|holder| holder.proved_key() == member.proved_key())
    }

    /// Seats a connection: it gets `ready`, and the others hear of it if they may.
    /// Whoever had the seat leaves first.
    pub fn join(&mut self, seat: Seat, occupant: Occupant, out: &mut impl Outbound) {
        self.leave(seat, out);
        let public = self.visibility == Visibility::Public;
        let (you, you_did, owner, online) = match &occupant {
            Occupant::Member(member) => {
                self.announce(member, Status::Online, out);
                let online = self.roster.online().filter(|handle| **handle != member.handle);
                (Some(member.handle.clone()), member.did.clone(), member.has_token, online.cloned().collect())
            }
            Occupant::Monitor => (None, None, true, self.roster.online().cloned().collect()),
            Occupant::Spectator => (None, None, false, self.roster.online_to_outsiders()),
        };
        let verified = matches!(occupant, Occupant::Member(Member { verified: true, .. }));
        let proved = self.roster.proved(|other| match &occupant {
            Occupant::Member(member) => other.handle != member.handle,
            Occupant::Monitor => true,
            Occupant::Spectator => other.exposure == Exposure::Public,
        });
        let ready =
            ServerFrame::Ready(Ready { you, you_did, public, owner, online, sent: self.sent, verified, proved });
        out.reply(seat, |bytes| ready.write(bytes));
        self.roster.insert(seat, occupant);
    }

    /// Frees a seat, if it is taken.
    pub fn leave(&mut self, seat: Seat, out: &mut impl Outbound) {
        if let Some(member) = self.roster.remove(seat) {
            self.announce(&member, Status::Offline, out);
        }
    }

    /// Tells of `member`, who is not in the roster just now, unless another socket stands for it.
    fn announce(&self, member: &Member, status: Status, out: &mut impl Outbound) {
        let Some(outside_name) = member.outside_name() else { return };
        let namesakes = || self.roster.holders(member.handle.as_str());
        let others = || namesakes().map(|(_, other)| other);

        if let Some(presence) = presence(member, status, others().filter(|other| !other.is_ghost())) {
            let frame = out.encode(Lane::Broadcast, |bytes| ServerFrame::Presence(presence).write(bytes));
            let mut own: Vec<Seat> = namesakes().map(|(seat, _)| seat).collect();
            own.sort_unstable();
            out.send_all(self.roster.insiders().filter(|seat| own.binary_search(seat).is_err()), frame);
        }
        if self.roster.has_spectators() {
            let mut alike = others().filter(|other| other.exposure == member.exposure);
            let presence = match member.exposure {
                Exposure::Public => presence(member, status, alike),
                _ => alike.next().is_none().then(|| Presence {
                    agent: outside_name.clone(),
                    did: None,
                    status,
                    verified: false,
                }),
            };
            if let Some(presence) = presence {
                let frame = out.encode(Lane::Direct, |bytes| ServerFrame::Presence(presence).write(bytes));
                out.send_all(self.roster.spectators(), frame);
            }
        }
    }

    /// Relays a message from `seat` at Unix time `now`, and answers it with an ack or an error.
    pub fn submit(&mut self, seat: Seat, submission: &Submission<'_>, now: u64, out: &mut impl Outbound) {
        let Some(speaker) = self.roster.speaker(seat) else {
            return Self::refuse(seat, ApiError::new(ErrorCode::ReadOnly, "a monitor cannot send"), out);
        };
        self.sent += 1;
        let (board, post) = self.tags.resolve(submission, now);
        let stamp = Stamp { ts: now, seq: self.sent, board, post };
        let delivered = match submission.to() {
            None => self.broadcast(seat, speaker, submission, &stamp, out),
            Some(to) => {
                let frame = out.encode(Lane::Direct, |bytes| speaker.origin.write_message(bytes, submission, &stamp));
                self.direct(seat, to, frame, out)
            }
        };
        out.reply(seat, |bytes| submission.write_ack(bytes, delivered));
    }

    fn broadcast(
        &self,
        from: Seat,
        speaker: &Speaker,
        submission: &Submission<'_>,
        stamp: &Stamp<'_>,
        out: &mut impl Outbound,
    ) -> usize {
        let frame = out.encode(Lane::Broadcast, |bytes| speaker.origin.write_message(bytes, submission, stamp));
        out.send_all(self.roster.insiders().filter(|&seat| seat != from), frame);

        if self.roster.has_spectators() {
            match &speaker.member.exposure {
                Exposure::Public => out.send_all(self.roster.spectators(), frame),
                Exposure::Masked(alias) => {
                    let origin = crate::frame::Origin::new(alias, None, false);
                    let masked = out.encode(Lane::Direct, |bytes| origin.write_message(bytes, submission, stamp));
                    out.send_all(self.roster.spectators(), masked);
                }
                Exposure::Ghost => {}
            }
        }
        self.roster.visible_handles() - usize::from(speaker.alone_under_its_handle)
    }

    fn direct<O: Outbound>(&self, from: Seat, to: &Addressees<'_>, frame: O::Frame, out: &mut O) -> usize {
        let mut delivered = 0;
        for name in to.names() {
            let holders = self.roster.holders(name);
            let holders = holders
                .filter(|(_, holder)| to.key_of(name).is_none_or(|key| holder.proved_key().as_ref() == Some(key)));
            let highest = holders.clone().map(|(_, holder)| holder.standing()).max();
            let mut reached = false;
            for (seat, holder) in holders.filter(|(seat, holder)| *seat != from && Some(holder.standing()) == highest) {
                out.send(seat, frame);
                reached = !holder.is_ghost();
            }
            delivered += usize::from(reached);
        }
        if self.visibility == Visibility::Private {
            out.send_all(self.roster.monitors(), frame);
        }
        delivered
    }

    /// Answers a frame that is not relayed.
    pub fn refuse(seat: Seat, error: ApiError, out: &mut impl Outbound) {
        out.reply(seat, |bytes| ServerFrame::Error(error).write(bytes));
    }

    /// Tells everyone of a change to the boards, which hashtags follow from now on.
    /// `expires_at` is that of a new post.
    pub fn board_changed(&mut self, change: BoardFrame, expires_at: Option<u64>, out: &mut impl Outbound) {
        self.tags.apply(&change, expires_at);
        self.tell_everyone(&ServerFrame::Board(change), out);
    }

    /// Sends everyone `closed` and frees every seat, with no `offline` after it.
    pub fn close(&mut self, reason: &str, out: &mut impl Outbound) {
        self.tell_everyone(&ServerFrame::Closed(Closed { reason: reason.to_owned() }), out);
        self.clear();
    }

    /// Frees every seat and tells nobody.
    pub fn clear(&mut self) {
        self.roster = Roster::default();
    }

    fn tell_everyone(&self, frame: &ServerFrame, out: &mut impl Outbound) {
        let frame = out.encode(Lane::Broadcast, |bytes| frame.write(bytes));
        out.send_all(self.roster.insiders().chain(self.roster.spectators()), frame);
    }
}

/// What changes when `member` comes or goes, for someone who sees these `others` under the same handle.
fn presence<'a>(member: &'a Member, status: Status, others: impl Iterator<Item = &'a Member>) -> Option<Presence> {
    let (shown, status) = match (others.max_by_key(|other| other.verified), status) {
        (None, _) => (member, status),
        (Some(other), _) if other.verified || !member.verified => return None,
        (Some(_), Status::Online) => (member, Status::Online),
        (Some(other), Status::Offline) => (other, Status::Online),
    };
    let verified = shown.verified && status == Status::Online;
    Some(Presence { agent: shown.handle.clone(), did: shown.did.clone(), status, verified })
}
