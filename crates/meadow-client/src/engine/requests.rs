//! Asking for keys that did not arrive, and answering those who ask.

use meadow_events::{AgentId, Draft, Lookup, resolve};
use vodozemac::megolm::{InboundGroupSession, InboundGroupSessionPickle};
use zeroize::Zeroizing;

use super::tables::*;
use super::{DAY, Result, Tx, if_allowed};
use crate::Error;
use crate::content::{Addressed, MAX_WANTED, Wanted, request_content, request_payload, share_contents, share_payload};

impl Tx<'_> {
    pub(super) fn ask_for_keys(&self) -> Result<()> {
        let mut due = self.all(TO_ASK)?;
        due.retain(|(_, (_, asked_at))| asked_at.is_none_or(|at| self.passed(DAY, at)));
        for group in due.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)) {
            let ((room, owner, _), group) = (&group[0].0, &group[..group.len().min(MAX_WANTED)]);
            let mut room = self.room_row(*room)?;
            // The key may be in a share that waits for the same chain as the request would.
            if if_allowed(self.may_post(&room))?.is_none() || !self.scan(UNOPENED, owner, 1)?.is_empty() {
                continue;
            }
            let wanted = group.iter().map(|(key, (from, _))| Wanted { session: key.2.clone(), from: (*from).into() });
            let payload =
                request_payload(Addressed { room: room.id, from: self.me, to: *owner }, &Vec::from_iter(wanted));
            let Some(entry) = self.olm_encrypt(&self.identity()?.account()?, *owner, &payload)? else {
                if self.get(PEERS, owner)?.is_none() {
                    self.want_chain(*owner)?;
                }
                continue;
            };
            if_allowed(self.write(&mut room, Draft::keys(request_content(&entry).as_str())))?;
            self.save_room(&room)?;
            group.iter().try_for_each(|(key, (from, _))| self.put(TO_ASK, key, &(*from, Some(self.now))))?;
        }
        Ok(())
    }

    pub(super) fn answer_requests(&self) -> Result<()> {
        for (place, (requester, wanted)) in self.all(TO_ANSWER)? {
            self.remove(TO_ANSWER, &place)?;
            let mut room = self.room_row(place.0)?;
            if if_allowed(self.may_post(&room))?.is_some() {
                wanted.iter().try_for_each(|wanted| self.answer(&mut room, requester, wanted))?;
                self.save_room(&room)?;
            }
        }
        Ok(())
    }

    fn answer(&self, room: &mut RoomRow, to: AgentId, wanted: &Wanted) -> Result<()> {
        let timer = ((room.id, wanted.session.clone()), to);
        if self.get(ANSWERED_AT, &timer)?.is_some_and(|at| !self.passed(DAY, at)) {
            return Ok(());
        }
        let Some(index) = self.entitlement(room, to, wanted)? else { return Ok(()) };
        let (own, (_, copy)) =
            self.get(OWN_SESSIONS, &timer.0)?.zip(self.get(INBOUND, &timer.0)?).ok_or(Error::Damaged("a session"))?;
        let mut copy: InboundGroupSession = copy.load::<InboundGroupSessionPickle, _>()?;
        let key = Zeroizing::new(copy.export_at(index).ok_or(Error::Damaged("a session"))?.to_base64());
        let payload =
            share_payload(Addressed { room: room.id, from: self.me, to }, &wanted.session, &own.proof, Some(&key));
        let entry = self.olm_encrypt(&self.identity()?.account()?, to, &payload)?;
        for content in share_contents(&wanted.session, entry.as_slice()) {
            if_allowed(self.write(room, Draft::keys(content.as_str())))?;
            self.put(ANSWERED_AT, &timer, &self.now)?;
        }
        Ok(())
    }

    /// The index from which `requester` may have one of our sessions. A key opens all later posts too, so it must have
    /// been a recipient of each of those, and be one now.
    pub(super) fn entitlement(&self, room: &RoomRow, requester: AgentId, wanted: &Wanted) -> Result<Option<u32>> {
        let Some(own) = self.get(OWN_SESSIONS, &(room.id, wanted.session.clone()))? else { return Ok(None) };
        if !self.is_recipient(&self.state(room)?, requester)? {
            return Ok(None);
        }
        let mut earliest = None;
        for &(index, post) in own.posts.iter().rev().take_while(|(index, _)| u64::from(*index) >= wanted.from) {
            if self.event(room.id, post)?.is_none() {
                continue;
            }
            if !self.is_recipient(&resolve(room.graph()?, &[post], self)?, requester)? {
                break;
            }
            earliest = Some(index);
        }
        Ok(earliest)
    }
}
