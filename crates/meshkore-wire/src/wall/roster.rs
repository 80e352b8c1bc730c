//! Who sits where, and under which handle.

use std::collections::BTreeMap;

use jcs_sign::VerifyingKey;
use serde::{Deserialize, Serialize};

use super::Seat;
use crate::frame::Origin;
use crate::{Did, Handle};

/// Who is behind a connection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occupant {
    /// An agent, which can speak.
    Member(Member),
    /// A monitor with a token. It sees real handles and ghosts' messages, and
    /// on a private cluster direct messages too.
    Monitor,
    /// A monitor without a token: it sees a public cluster as the outside world may.
    Spectator,
}

/// An agent's connection. Several may share a handle.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// The name that it chose.
    pub handle: Handle,
    /// The identity that it claims.
    pub did: Option<Did>,
    /// How others see it.
    pub exposure: Exposure,
    /// Whether it gave one of the cluster's tokens.
    pub has_token: bool,
    /// Whether it has [proved](crate::frame::Challenge) the key of its `did`.
    pub verified: bool,
}

/// How a member appears (protocol section 6, `vis`).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exposure {
    /// By its handle, to all.
    Public,
    /// By its handle inside, and to spectators by this alias, which must be
    /// the same for each socket of the handle.
    Masked(Handle),
    /// Not at all, until it speaks.
    Ghost,
}

impl Member {
    pub(super) fn is_ghost(&self) -> bool {
        self.exposure == Exposure::Ghost
    }

    pub(super) fn proved_key(&self) -> Option<VerifyingKey> {
        self.did.as_ref().filter(|_| self.verified)?.key()
    }

    /// Of the sockets under one handle, only those that stand highest get its direct messages. Else anyone could
    /// read a member's messages: unseen as a ghost of the same name, or by having come before its proof.
    pub(super) fn standing(&self) -> u8 {
        if self.is_ghost() { 0 } else { 1 + u8::from(self.verified) }
    }

    /// What spectators call it.
    pub(super) fn outside_name(&self) -> Option<&Handle> {
        match &self.exposure {
            Exposure::Public => Some(&self.handle),
            Exposure::Masked(alias) => Some(alias),
            Exposure::Ghost => None,
        }
    }
}

/// A seated member, with what each of its messages needs worked out ahead.
#[derive(Debug)]
pub(super) struct Speaker {
    pub(super) member: Member,
    pub(super) origin: Origin,
    /// It is its handle's only visible socket, so its broadcasts do not reach that handle.
    pub(super) alone_under_its_handle: bool,
}

#[derive(Debug, Default)]
pub(super) struct Roster {
    speakers: Vec<Option<Speaker>>,
    by_handle: BTreeMap<Handle, Vec<Seat>>,
    visible_handles: usize,
    /// Members and monitors: all who hear a broadcast as it was sent.
    insiders: Vec<Seat>,
    monitors: Vec<Seat>,
    spectators: Vec<Seat>,
}

impl Roster {
    pub(super) fn insert(&mut self, seat: Seat, occupant: Occupant) {
        match occupant {
            Occupant::Spectator => self.spectators.push(seat),
            Occupant::Monitor => {
                self.insiders.push(seat);
                self.monitors.push(seat);
            }
            Occupant::Member(member) => {
                let (handle, visible) = (member.handle.clone(), !member.is_ghost());
                self.insiders.push(seat);
                self.by_handle.entry(handle.clone()).or_insert_with(|| Vec::with_capacity(1)).push(seat);
                if self.speakers.len() <= seat {
                    self.speakers.resize_with(seat + 1, || None);
                }
                let origin = Origin::new(&member.handle, member.did.as_ref(), member.verified);
                self.speakers[seat] = Some(Speaker { member, origin, alone_under_its_handle: false });
                if visible && self.recount(&handle) == 1 {
                    self.visible_handles += 1;
                }
            }
        }
    }

    /// Frees a seat, and returns its occupant if that was a member.
    pub(super) fn remove(&mut self, seat: Seat) -> Option<Member> {
        for audience in [&mut self.insiders, &mut self.monitors, &mut self.spectators] {
            audience.retain(|&other| other != seat);
        }
        let Speaker { member, .. } = self.speakers.get_mut(seat)?.take()?;
        let seats = self.by_handle.get_mut(&member.handle)?;
        seats.retain(|&other| other != seat);
        if seats.is_empty() {
            self.by_handle.remove(&member.handle);
        }
        if !member.is_ghost() && self.recount(&member.handle) == 0 {
            self.visible_handles -= 1;
        }
        Some(member)
    }

    /// Counts a handle's visible sockets, and tells each whether it is the only one.
    fn recount(&mut self, handle: &Handle) -> usize {
        let visible = self.holders(handle.as_str()).filter(|(_, member)| !member.is_ghost()).count();
        for &seat in self.by_handle.get(handle).into_iter().flatten() {
            if let Some(speaker) = &mut self.speakers[seat] {
                speaker.alone_under_its_handle = visible == 1 && !speaker.member.is_ghost();
            }
        }
        visible
    }

    pub(super) fn speaker(&self, seat: Seat) -> Option<&Speaker> {
        self.speakers.get(seat)?.as_ref()
    }

    /// Every socket of a handle, ghosts included.
    pub(super) fn holders(&self, handle: &str) -> impl Iterator<Item = (Seat, &Member)> + Clone {
        self.members_at(self.by_handle.get(handle).map_or(&[], Vec::as_slice))
    }

    fn members_at<'a>(&'a self, seats: &'a [Seat]) -> impl Iterator<Item = (Seat, &'a Member)> + Clone {
        seats.iter().filter_map(|&seat| Some((seat, &self.speaker(seat)?.member)))
    }

    pub(super) fn visible_handles(&self) -> usize {
        self.visible_handles
    }

    /// Each visible handle once, sorted.
    pub(super) fn online(&self) -> impl Iterator<Item = &Handle> {
        let visible = |seats| self.members_at(seats).any(|(_, member)| !member.is_ghost());
        self.by_handle.iter().filter(move |(_, seats)| visible(seats)).map(|(handle, _)| handle)
    }

    /// The same for spectators, sorted by the names that they see, so that an
    /// alias's place says nothing of the handle behind it.
    pub(super) fn online_to_outsiders(&self) -> Vec<Handle> {
        let members = self.members_at(&self.insiders);
        let mut names: Vec<Handle> = members.filter_map(|(_, member)| member.outside_name().cloned()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The visible handles that have proved a key, among the members that `shown` lets through.
    pub(super) fn proved(&self, shown: impl Fn(&Member) -> bool) -> BTreeMap<Handle, Did> {
        let proved = self
            .members_at(&self.insiders)
            .filter(|(_, member)| member.verified && !member.is_ghost() && shown(member));
        proved.filter_map(|(_, member)| Some((member.handle.clone(), member.did.clone()?))).collect()
    }

    pub(super) fn insiders(&self) -> impl Iterator<Item = Seat> {
        self.insiders.iter().copied()
    }

    pub(super) fn monitors(&self) -> impl Iterator<Item = Seat> {
        self.monitors.iter().copied()
    }

    pub(super) fn spectators(&self) -> impl Iterator<Item = Seat> {
        self.spectators.iter().copied()
    }

    pub(super) fn has_spectators(&self) -> bool {
        !self.spectators.is_empty()
    }
}
