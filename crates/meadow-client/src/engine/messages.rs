//! Reading posts.

use meadow_events::{Body, Event, RoomType, Verdict, resolve};
use vodozemac::Ed25519PublicKey;
use vodozemac::megolm::{InboundGroupSession, InboundGroupSessionPickle, MegolmMessage};

use super::tables::*;
use super::{Result, Tx};
use crate::Status;
use crate::content::{self, Ciphertext};

impl Tx<'_> {
    /// Makes what can be made of a received event's content.
    pub(super) fn deliver(
        &self,
        room: &RoomRow,
        place: Place,
        entry: &mut Entry,
        content: Option<String>,
    ) -> Result<()> {
        let (verdict, is_own) = (entry.verdict()?, entry.event.0.author() == self.me);
        if entry.reading == Reading::Hidden(Status::Deleted) {
            return Ok(());
        }
        if is_own {
            entry.content.clone_from(&content);
        }
        let is_encrypted = room.graph()?.room_type() != RoomType::Public;
        match entry.event.0.body() {
            Body::Post(_) if verdict == Verdict::Accepted => self.read_post(room, place, entry, content),
            Body::Keys(_) if verdict.is_accepted() && is_encrypted && !is_own => {
                self.read_keys(room, place, entry, content)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn read_post(
        &self,
        room: &RoomRow,
        place: Place,
        entry: &mut Entry,
        content: Option<String>,
    ) -> Result<()> {
        let is_public = room.graph()?.room_type() == RoomType::Public;
        entry.reading = match &content {
            None => Reading::Hidden(Status::Withheld),
            Some(content) if is_public => match content::Body::from_public(content) {
                Some(body) => Reading::Shown(body, None),
                None => Reading::Hidden(Status::Unsupported),
            },
            Some(content) => self.decrypt(room, place, &entry.event.0, content)?,
        };
        // What a public room said before we joined is history, not news.
        let is_news = entry.event.0.author() != self.me && (!is_public || room.is_joined());
        match entry.reading {
            Reading::Hidden(Status::MissingKey | Status::BeforeJoining) => entry.content = content,
            Reading::Shown(..) if is_news => self.put(UNREAD, &place, &())?,
            _ => {}
        }
        Ok(())
    }

    fn decrypt(&self, room: &RoomRow, place: Place, event: &Event, content: &str) -> Result<Reading> {
        let Some(Ciphertext { session, body }) = Ciphertext::read(content) else {
            return Ok(Reading::Hidden(Status::Unsupported));
        };
        let (key, message) = ((room.id, session), MegolmMessage::from_base64(&body).ok());
        let index = message.as_ref().map_or(0, MegolmMessage::message_index);
        let Some((_, pickle)) = self.get(INBOUND, &key)?.filter(|(owner, _)| *owner == event.author()) else {
            return self.await_key(room, place, event, key, index);
        };
        let Some(message) = message else { return Ok(Reading::Hidden(Status::Undecryptable)) };
        let mut session: InboundGroupSession = pickle.load::<InboundGroupSessionPickle, _>()?;
        if index < session.first_known_index() {
            return self.await_key(room, place, event, key, index);
        }
        let Ok(decrypted) = session.decrypt(&message) else { return Ok(Reading::Hidden(Status::Undecryptable)) };

        // The lowest id wins whichever came first, so that all readers agree.
        let used = (key, index);
        let is_undeleted = |(_, held): (Place, Entry)| held.reading != Reading::Hidden(Status::Deleted);
        match self.get(INDEXES, &used)? {
            Some(other) if other < event.id() => return Ok(Reading::Hidden(Status::Replayed)),
            Some(other) if other > event.id() && self.entry(other)?.is_some_and(is_undeleted) => {
                self.hide(other, Status::Replayed)?;
            }
            _ => {}
        }
        self.put(INDEXES, &used, &event.id())?;

        let committed = if let Body::Post(post) = event.body() { post.commitment } else { None };
        Ok(match committed.and_then(|committed| content::Body::unfrank(&decrypted.plaintext, committed)) {
            Some((body, k_f)) => Reading::Shown(body, Some(k_f)),
            None => Reading::Hidden(Status::BadCommitment),
        })
    }

    fn await_key(&self, room: &RoomRow, place: Place, event: &Event, key: Session, index: u32) -> Result<Reading> {
        if event.author() == self.me {
            return Ok(Reading::Hidden(Status::OwnElsewhere));
        }
        // A session's id is a public key. Nothing else can ever be shared, so nothing else is waited or asked for.
        let is_real = key.1.len() == 43 && Ed25519PublicKey::from_base64(&key.1).is_ok();
        if is_real {
            self.put(LOCKED, &(key.clone(), event.author(), place.1), &())?;
        }
        if !self.is_recipient(&resolve(room.graph()?, &[event.id()], self)?, self.me)? {
            return Ok(Reading::Hidden(Status::BeforeJoining));
        }
        if is_real {
            let ask = (room.id, event.author(), key.1);
            let (from, asked_at) = self.get(TO_ASK, &ask)?.unwrap_or((index, None));
            self.put(TO_ASK, &ask, &(from.min(index), asked_at))?;
        }
        Ok(Reading::Hidden(Status::MissingKey))
    }
}
