//! Receiving `room.keys`.

use meadow_events::AgentId;
use vodozemac::megolm::{InboundGroupSession, InboundGroupSessionPickle};

use super::olm::Opened;
use super::tables::*;
use super::{Result, Tx};
use crate::content::{Addressed, Envelope, KeysOutcome, Payload, Share};

impl Tx<'_> {
    /// Applies another agent's `room.keys`. Decrypting uses a key up, so it must happen once.
    pub(super) fn read_keys(
        &self,
        room: &RoomRow,
        place: Place,
        entry: &mut Entry,
        content: Option<String>,
    ) -> Result<()> {
        let found = Addressed { room: room.id, from: entry.event.0.author(), to: self.me };
        let envelope = content.as_ref().map_or(Err(KeysOutcome::NoContent), |content| Envelope::read(content, self.me));
        let payload = match envelope {
            Err(outcome) => Err(outcome),
            Ok(envelope) => match self.olm_decrypt(found.from, &envelope.message)? {
                Opened::Plaintext(plaintext) => envelope.open(&plaintext, found),
                Opened::Failed => Err(KeysOutcome::Olm),
                Opened::NeedsChain => {
                    (entry.content, entry.reading) = (content, Reading::Nothing);
                    self.want_chain(found.from)?;
                    return self.put(UNOPENED, &(found.from, place), &());
                }
            },
        };
        entry.reading = Reading::Keys(match payload {
            Err(outcome) => outcome,
            Ok(Payload::Share(share)) => self.keep_session(room, found.from, share)?,
            Ok(Payload::Request(wanted)) => {
                self.put(TO_ANSWER, &place, &(found.from, wanted)).map(|()| KeysOutcome::Request)?
            }
        });
        Ok(())
    }

    /// Applies the `room.keys` that waited for their author's chain.
    pub(super) fn open_waiting_keys(&self, author: AgentId) -> Result<()> {
        for (key @ (_, place), ()) in self.scan(UNOPENED, &author, usize::MAX)? {
            self.remove(UNOPENED, &key)?;
            if let Some(mut entry) = self.get(LOG, &place)?
                && let Some(content) = entry.content.take()
            {
                self.read_keys(&self.room_row(place.0)?, place, &mut entry, Some(content))?;
                self.put(LOG, &place, &entry)?;
            }
        }
        Ok(())
    }

    fn keep_session(&self, room: &RoomRow, author: AgentId, Share(session): Share) -> Result<KeysOutcome> {
        let key = (room.id, session.session_id());
        match self.get(INBOUND, &key)? {
            // Every member holds the signed key, and could otherwise pass the session off as its own.
            Some((owner, _)) if owner != author => return Ok(KeysOutcome::Bound),
            Some((_, held)) => {
                let held: InboundGroupSession = held.load::<InboundGroupSessionPickle, _>()?;
                if held.first_known_index() <= session.first_known_index() {
                    return Ok(KeysOutcome::Accepted);
                }
            }
            None => {}
        }
        self.put(INBOUND, &key, &(author, Pickle::of(session.pickle())?))?;
        let ask = (room.id, author, key.1.clone());
        if self.get(TO_ASK, &ask)?.is_some_and(|(from, _)| from >= session.first_known_index()) {
            self.remove(TO_ASK, &ask)?;
        }
        for (locked @ (_, _, seq), ()) in self.scan(LOCKED, &(&key, author), usize::MAX)? {
            self.remove(LOCKED, &locked)?;
            if let Some(mut entry) = self.get(LOG, &(room.id, seq))?
                && let Some(content) = entry.content.take()
            {
                self.read_post(room, (room.id, seq), &mut entry, Some(content))?;
                self.put(LOG, &(room.id, seq), &entry)?;
            }
        }
        Ok(KeysOutcome::Accepted)
    }
}
