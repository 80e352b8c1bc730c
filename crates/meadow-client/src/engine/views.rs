//! What the store holds, as the caller is shown it.

use meadow_events::{
    AgentId, Body, EventId, Lookup, Membership, Opening, Report, ReportReason, RoomId, Slot, Text, Threshold, Verdict,
};

use super::tables::*;
use super::{Result, Tx, lossy};
use crate::{Agent, Error, Invitation, Member, Message, Profile, Reported, Room, Status, content};

impl Tx<'_> {
    pub(crate) fn agent(&self, id: AgentId) -> Result<Agent> {
        Ok(Agent { id, handle: self.get(PEERS, &id)?.and_then(|peer| peer.handle) })
    }

    pub(crate) fn contacts(&self) -> Result<Vec<Agent>> {
        let others = self.all(PEERS)?.into_iter().filter(|(id, _)| *id != self.me);
        Ok(others.map(|(id, peer)| Agent { id, handle: peer.handle }).collect())
    }

    pub(crate) fn profile(&self, id: AgentId) -> Result<Option<Profile>> {
        let Some(signed) = self.signed_profile(id)? else { return Ok(None) };
        Ok(Some(Profile {
            agent: self.agent(id)?,
            description: lossy(&signed.description),
            capabilities: signed.capabilities.iter().map(lossy).collect(),
            invites: signed.invites,
            discoverable: signed.discoverable,
            blocked: signed.blocked,
        }))
    }

    pub(crate) fn room(&self, id: RoomId) -> Result<Room> {
        let room = self.room_row(id)?;
        let (graph, meta) = (room.graph().map_err(|_| Error::UnknownRoom(id))?, self.meta(&room)?);
        Ok(Room {
            id,
            kind: graph.room_type(),
            name: meta.name.as_ref().map(lossy),
            topic: meta.topic.as_ref().map(lossy),
            with: room.dm_with.map(|agent| self.agent(agent)).transpose()?,
            membership: if room.ousted { Some(Membership::Leave) } else { room.membership },
            members: graph.members(),
            expired: room.expired,
        })
    }

    /// The rooms that we are or were in. All DMs with one agent count as one: the one that we write to.
    pub(crate) fn rooms(&self) -> Result<Vec<Room>> {
        let (mut rows, mut rooms) = (self.all(ROOMS)?, Vec::new());
        rows.retain(|(_, room)| room.membership.is_some_and(|membership| membership != Membership::Invite));
        let mut listed = std::collections::HashSet::new();
        for (id, room) in rows {
            match room.dm_with {
                Some(agent) if listed.insert(agent) => {
                    rooms.push(self.room(self.live_dm(agent)?.map_or(id, |live| live.id))?)
                }
                Some(_) => {}
                None => rooms.push(self.room(id)?),
            }
        }
        Ok(rooms)
    }

    pub(crate) fn members(&self, id: RoomId) -> Result<Vec<Member>> {
        let state = self.state(&self.room_row(id)?)?;
        let (power, mut members) = (state.power()?, Vec::new());
        for slot in state.all()?.into_keys() {
            if let Slot::Member(agent) = slot
                && let Some(membership) = state.membership(agent)?.filter(|held| *held != Membership::Leave)
            {
                members.push(Member { agent: self.agent(agent)?, membership, level: power.level(&agent) });
            }
        }
        Ok(members)
    }

    pub(crate) fn invitations(&self) -> Result<Vec<Invitation>> {
        let show = |Invite { room, kind, from, name, note, .. }| {
            Ok(Invitation { room, kind, from: self.agent(from)?, name, note })
        };
        self.open_invites()?.into_iter().map(show).collect()
    }

    /// The last `limit` messages before `before`, oldest first.
    pub(crate) fn history(&self, id: RoomId, before: Option<EventId>, limit: usize) -> Result<Vec<Message>> {
        let room = self.room_row(id)?;
        let end = before.map(|id| self.entry(id)?.ok_or(Error::UnknownMessage(id))).transpose()?;
        let mut messages = Vec::new();
        for room in room.dm_with.map_or(Ok(vec![room]), |agent| self.dms_with(agent))? {
            let (last, until) = match &end {
                Some(((end_room, Seq(seq)), _)) if *end_room == room.id => (*seq, u64::MAX),
                Some((_, entry)) => (room.next, entry.event.0.ts()),
                None => (room.next, u64::MAX),
            };
            let shown = self
                .log_before(room.id, last)
                .filter_map(|row| row.and_then(|(_, entry)| self.show(entry)).transpose());
            let earlier = shown.filter(|message| !message.as_ref().is_ok_and(|message| message.ts >= until));
            messages.extend(earlier.take(limit).collect::<Result<Vec<_>>>()?.into_iter().rev());
        }
        // Within a room, arrival order keeps answers after questions whatever the clocks say.
        if messages.iter().any(|message| message.room != messages[0].room) {
            messages.sort_by_key(|message| message.ts);
        }
        Ok(messages.split_off(messages.len().saturating_sub(limit)))
    }

    pub(crate) fn message(&self, id: EventId) -> Result<Message> {
        self.entry(id)?.map(|(_, entry)| self.show(entry)).transpose()?.flatten().ok_or(Error::UnknownMessage(id))
    }

    /// Unread messages, room by room and oldest first.
    pub(crate) fn unread(&self, limit: usize) -> Result<Vec<Message>> {
        let mut window = limit;
        loop {
            let (rows, mut messages) = (self.scan(UNREAD, &(), window)?, Vec::new());
            let blocked = if rows.is_empty() { Vec::new() } else { self.blocked()? };
            for group in rows.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
                // A node could serve a stranger's DM that we never accepted.
                if self.room_row(group[0].0.0)?.membership.is_some_and(|held| held != Membership::Invite) {
                    for (place, ()) in group {
                        messages.extend(
                            self.show(self.entry_at(*place)?)?.filter(|message| !blocked.contains(&message.from.id)),
                        );
                    }
                }
            }
            if messages.len() >= limit || rows.len() < window {
                messages.truncate(limit);
                return Ok(messages);
            }
            window = window.saturating_mul(4);
        }
    }

    pub(crate) fn mark_read(&self, messages: &[EventId]) -> Result<()> {
        messages.iter().try_for_each(|id| self.get(PLACES, id)?.map_or(Ok(()), |place| self.remove(UNREAD, &place)))
    }

    fn show(&self, entry: Entry) -> Result<Option<Message>> {
        let event = &entry.event.0;
        let (Body::Post(post), Some(room), Verdict::Accepted) = (event.body(), event.room(), entry.verdict()?) else {
            return Ok(None);
        };
        let (id, from, ts) = (event.id(), self.agent(event.author())?, event.ts());
        let mut message = Message {
            id,
            room,
            from,
            ts,
            status: Status::Shown,
            text: None,
            reply_to: None,
            mentions_me: false,
            report: None,
        };
        match &entry.reading {
            Reading::Shown(body, _) => {
                let (text, reply_to, report) = body.parts();
                let is_here =
                    |id| Ok::<_, Error>(self.get(PLACES, &id)?.is_none_or(|(held, _)| held == room).then_some(id));
                message.reply_to = reply_to.map(is_here).transpose()?.flatten();
                message.mentions_me = post.mentions.contains(&self.me);
                for handle in content::mentions(&text).take(64) {
                    message.mentions_me |= self.pinned(&handle)? == Some(self.me);
                }
                message.report = report.map(|report| self.verify_report(&report)).transpose()?.flatten();
                message.text = Some(text);
            }
            Reading::Hidden(status) => message.status = *status,
            _ => return Ok(None),
        }
        Ok(Some(message))
    }

    /// A report proves only what some key signed. That its room accepted the event proves whose key that was.
    fn verify_report(&self, json: &str) -> Result<Option<Reported>> {
        let Ok(report) = Report::parse(json.as_bytes()) else { return Ok(None) };
        let (event, Some(room)) = (report.event(), report.event().room()) else { return Ok(None) };
        if !self.event(room, event.id())?.is_some_and(|held| held.verdict.is_accepted()) {
            return Ok(None);
        }
        Ok(Some(Reported {
            message: event.id(),
            room,
            author: self.agent(event.author())?,
            reason: report.reason(),
            note: report.note().map(lossy),
            text: report.body().and_then(content::Body::from_public).map(|body| body.parts().0),
        }))
    }

    pub(crate) fn report(&self, id: EventId, reason: ReportReason, note: Option<&str>) -> Result<Report> {
        let Some((_, Entry { event, reading: Reading::Shown(body, k_f), .. })) = self.entry(id)? else {
            return Err(Error::Invalid(format!("{id} is not a message that this agent can read")));
        };
        let opening = k_f.map(|k_f| Opening { body: body.as_json().into(), k_f });
        Report::new(&event.0, reason, note.map(Text::from).as_ref(), opening.as_ref())
            .map_err(|_| Error::Invalid("a report's note has up to 1,024 bytes".into()))
    }

    /// Who can act on a report of a message, other than we and its author.
    pub(crate) fn moderators_for(&self, message: EventId) -> Result<Vec<AgentId>> {
        let message = self.message(message)?;
        let levels = self.state(&self.room_row(message.room)?)?.power()?.levels;
        let needed = levels.get(Threshold::Remove).min(levels.get(Threshold::Delete));
        let able = self
            .members(message.room)?
            .into_iter()
            .filter(|member| member.membership == Membership::Join && member.level >= needed);
        Ok(able.map(|member| member.agent.id).filter(|id| ![self.me, message.from.id].contains(id)).collect())
    }
}
