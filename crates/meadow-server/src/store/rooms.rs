//! Persisting what the rules decide about a room event.

use hedgerow_store::{Sql, UserText};
use meadow_events::api::{Withheld, searchable};
use meadow_events::json::ToJson;
use meadow_events::{
    AgentId, Body, Change, Lookup, LookupError, Membership, Room, RoomId, RoomType, Slot, SlotChange, Verdict,
    VerifiedEvent,
};

use super::{Topic, Writing, content, decoded, history, key_of, short_id};
use crate::Error;

#[derive(Clone, Debug)]
pub(crate) enum RoomStatus {
    Held(HeldRoom),
    Expired,
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct HeldRoom {
    pub(crate) room: Room,
    pub(crate) receipt: u64,
    pub(super) number: i64,
    pub(super) events: u32,
    pub(super) tips: u64,
    pub(super) rejected: u64,
    /// 48 bits of the ids of its rejected events, combined in a way that their order does not change.
    pub(crate) rejected_sum: u64,
    active_at: u64,
}

impl RoomStatus {
    pub(super) fn load(sql: &Sql<'_>, id: RoomId) -> Result<Self, Error> {
        let query =
            "SELECT room, receipt, number, events, tips, rejected, active_at, rejected_sum FROM rooms WHERE id = $1";
        let held = sql.first(query, &[&id.as_str()], |row| {
            Ok(HeldRoom {
                room: row.decode(0, decoded)?,
                receipt: row.get(1)?,
                number: row.get(2)?,
                events: row.decode(3, |events: i64| events.try_into().ok())?,
                tips: row.get(4)?,
                rejected: row.get(5)?,
                active_at: row.get(6)?,
                rejected_sum: row.get(7)?,
            })
        })?;
        if let Some(held) = held {
            return Ok(Self::Held(held));
        }
        let expired = sql.first("SELECT 1 FROM expired_rooms WHERE id = $1", &[&id.as_str()], |_| Ok(Self::Expired))?;
        Ok(expired.unwrap_or(Self::Unknown))
    }

    pub(crate) fn held(&self) -> Option<&HeldRoom> {
        if let Self::Held(held) = self { Some(held) } else { None }
    }
}

impl HeldRoom {
    pub(super) fn save(&self, sql: &Sql<'_>) -> Result<(), Error> {
        sql.execute(
            "UPDATE rooms SET room = $2, receipt = $3, events = $4, tips = $5, rejected = $6, active_at = $7, rejected_sum = $8 WHERE number = $1",
            &[&self.number, &self.room.to_json(), &self.receipt, &i64::from(self.events), &self.tips, &self.rejected, &self.active_at, &self.rejected_sum],
        )?;
        Ok(())
    }

    fn found(sql: &Sql<'_>, room: Room) -> Result<Self, Error> {
        let insert = "INSERT INTO rooms VALUES (NULL, $1, '', 0, 0, 0, 0, 0, 0)";
        sql.execute(insert, &[&room.id().as_str()])?;
        let number = sql.sqlite().last_insert_rowid();
        Ok(Self { room, receipt: 0, number, events: 0, tips: 0, rejected: 0, rejected_sum: 0, active_at: 0 })
    }
}

impl Writing<'_> {
    /// Reads a room, unless this job has already.
    pub(crate) fn load_room(&mut self, id: RoomId) -> Result<(), Error> {
        if let std::collections::hash_map::Entry::Vacant(entry) = self.rooms.entry(id) {
            entry.insert(RoomStatus::load(self.sql, id)?);
        }
        Ok(())
    }

    /// A room that is [loaded](Self::load_room).
    pub(crate) fn room(&self, id: RoomId) -> &RoomStatus {
        self.rooms.get(&id).unwrap_or(&RoomStatus::Unknown)
    }

    /// Stores a new event of a loaded room, which counts as active until `active_at`. Returns its receipt number.
    pub(crate) fn add_room_event(
        &mut self,
        event: &VerifiedEvent,
        change: Change,
        active_at: u64,
    ) -> Result<u64, Error> {
        let Change { stored, room, page, covered, state, erasures } = change;
        let (sql, id, accepted) = (self.sql, room.id(), stored.verdict.is_accepted());
        let mut held = match self.rooms.remove(&id) {
            Some(RoomStatus::Held(held)) => HeldRoom { room, ..held },
            _ => HeldRoom::found(sql, room)?,
        };
        let json = stored.event.to_gateway_safe();
        let content_bytes = event.content().map_or(0, |content| content.as_str().escaped().len());
        held.receipt =
            self.next_receipt(json.as_str().len() + content_bytes + page.as_ref().map_or(0, |(_, page)| page.len()));
        self.touch(Topic::Room(id));
        held.events += 1;
        if accepted {
            held.active_at = held.active_at.max(active_at);
        } else {
            held.rejected += 1;
            held.rejected_sum ^= short_id(event.id()) as u64 >> 16;
        }
        let key = key_of(held.number, held.events);
        let parents = event.parents().iter().map(|&parent| self.key_of_held(parent)).collect::<Result<Vec<_>, _>>()?;
        let follows = history::link(sql, &mut held, &parents)?;

        // A soft-failed deletion may come from someone who has since lost the right, so it erases nothing here.
        let erasure = erasures.iter().find(|erasure| !erasure.soft_failed);
        let deleted =
            erasure.filter(|erasure| erasure.target == event.id()).map(|erasure| Withheld::from(erasure.effect));
        let has_content = accepted && event.body().content().is_some();
        let withheld = match deleted {
            None if has_content && content::is_taken_down(sql, event.id())? => Some(Withheld::Operator),
            deleted => deleted,
        };
        let content = match event.content() {
            _ if !has_content || withheld.is_some() => None,
            Some(text) => Some(content::add(sql, key, text, self.now)?),
            None if stored.verdict == Verdict::Accepted => content::want(sql, key, self.now).map(|()| None)?,
            None => None,
        };
        sql.execute(
            "INSERT INTO events VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0, $12, $13, $14, $15)",
            &[
                &key,
                &short_id(event.id()),
                &stored.verdict.as_str(),
                &withheld.map(Withheld::as_str),
                &content,
                &deleted.is_some(),
                &follows,
                &held.tips,
                &stored.depth,
                &stored.rank,
                &stored.state.0,
                &held.receipt,
                &self.now,
                &event.id().as_str(),
                &json.as_str(),
            ],
        )?;
        self.caches.keep_event(key, &stored);

        if let Some((number, page)) = page {
            sql.execute("INSERT INTO pages VALUES ($1, $2)", &[&key_of(held.number, number), &&page[..]])?;
            self.caches.pages.insert((id, number), page.clone(), page.len());
        }
        for covered in covered {
            sql.execute("UPDATE events SET covered = 1 WHERE key = $1", &[&self.key_of_held(covered)?])?;
            self.caches.events.remove(&covered);
        }
        if let (Body::Delete(target), true) = (event.body(), accepted) {
            sql.execute("INSERT INTO deletions VALUES ($1, $2, $3)", &[&id.as_str(), &target.as_str(), &key])?;
            if let Some(erasure) = erasure {
                self.effects.erased |= content::withhold(sql, self.key_of_held(*target)?, erasure.effect.into())?;
            }
        }
        state.iter().try_for_each(|change| self.index(&held, change))?;
        let receipt = held.receipt;
        self.rooms.insert(id, RoomStatus::Held(held));
        Ok(receipt)
    }

    fn key_of_held(&self, id: meadow_events::EventId) -> Result<i64, Error> {
        Ok(self.tables().keyed_event(id)?.ok_or(LookupError::Damaged("an event of a room"))?.0)
    }

    /// Keeps `members` and `directory` in step with one slot of the current state.
    fn index(&mut self, held: &HeldRoom, SlotChange { slot, new, .. }: &SlotChange) -> Result<(), Error> {
        let id = held.room.id();
        match (*slot, new.as_ref().map(|new| (new.event.author(), new.event.body()))) {
            (Slot::Create, Some((creator, Body::Create(create)))) => {
                create.dm_with.map_or(Ok(()), |other| self.seat(held, other, Some(Some(creator))))
            }
            (Slot::Member(agent), Some((author, Body::Member(member)))) => match member.membership {
                Membership::Join => self.seat(held, agent, Some(None)),
                Membership::Invite => self.seat(held, agent, Some(Some(author))),
                Membership::Leave | Membership::Ban => self.seat(held, agent, None),
            },
            // Resolution emptied the slot. The other party of a DM is then invited again.
            (Slot::Member(agent), _) => {
                let create = self.tables().event(id, id.create_event())?;
                let invites = |body: &Body| matches!(body, Body::Create(create) if create.dm_with == Some(agent));
                let creator = create.filter(|create| invites(create.event.body())).map(|create| create.event.author());
                self.seat(held, agent, creator.map(Some))
            }
            (Slot::Meta, Some((_, Body::Meta(meta))))
                if meta.listed == Some(true) && held.room.room_type() == RoomType::Public =>
            {
                let search = searchable([&meta.name, &meta.topic].into_iter().flatten());
                let replace = "INSERT OR REPLACE INTO directory VALUES ($1, $2, $3)";
                Ok(self.sql.execute(replace, &[&id.as_str(), &UserText(&search), &meta.to_json()]).map(drop)?)
            }
            (Slot::Meta, _) => {
                Ok(self.sql.execute("DELETE FROM directory WHERE room = $1", &[&id.as_str()]).map(drop)?)
            }
            _ => Ok(()),
        }
    }

    /// `seat` is `None` for no seat, and otherwise holds the inviter of an agent that has not joined.
    fn seat(&mut self, held: &HeldRoom, agent: AgentId, seat: Option<Option<AgentId>>) -> Result<(), Error> {
        self.touch(Topic::Seats(agent));
        let (agent, room) = (&agent.as_str(), &held.number);
        match seat {
            Some(inviter) => self.sql.execute(
                "INSERT OR REPLACE INTO members VALUES ($1, $2, $3)",
                &[agent, room, &inviter.as_ref().map(AgentId::as_str)],
            ),
            None => self.sql.execute("DELETE FROM members WHERE agent = $1 AND room = $2", &[agent, room]),
        }?;
        Ok(())
    }
}
