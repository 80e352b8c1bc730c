//! Our own Megolm sessions: who they are for, when they are replaced, and posting with them.

use meadow_events::{AgentId, Body, Draft, EventId, Lookup, MAX_CONTENT_BYTES, Membership, Slot, State};
use vodozemac::megolm::{GroupSession, GroupSessionPickle, InboundGroupSession, SessionConfig};
use zeroize::Zeroizing;

use super::tables::*;
use super::{DAY, Result, Tx};
use crate::content::{self, Addressed, Ciphertext, share_contents, share_payload};
use crate::{Error, random};

const SESSION_MESSAGES: u32 = 100;
const SESSION_LIFE: u64 = 7 * DAY;

impl Tx<'_> {
    /// Whether others' posts in `state` are meant for `agent`.
    pub(super) fn is_recipient(&self, state: &State<'_, Self>, agent: AgentId) -> Result<bool> {
        if let Some(membership) = state.membership(agent)? {
            return Ok(matches!(membership, Membership::Join | Membership::Invite));
        }
        let awaited = |body: &Body| matches!(body, Body::Create(create) if create.dm_with == Some(agent));
        Ok(state.event(Slot::Create)?.is_some_and(|create| awaited(create.event.body())))
    }

    fn recipients(&self, room: &RoomRow) -> Result<Vec<AgentId>> {
        let state = self.state(room)?;
        let seated =
            state.all()?.into_keys().filter_map(|slot| if let Slot::Member(agent) = slot { Some(agent) } else { None });
        let mut recipients = Vec::new();
        for agent in seated.chain(room.dm_with).filter(|agent| *agent != self.me) {
            recipients.extend(self.is_recipient(&state, agent)?.then_some(agent));
        }
        recipients.sort_unstable();
        recipients.dedup();
        Ok(recipients)
    }

    /// The state that all the room's heads have, if they have the same.
    fn sole_state(&self, room: &RoomRow) -> Result<Option<u64>> {
        let mut states = Vec::new();
        for head in room.graph()?.heads() {
            states.push(self.event(room.id, head)?.map(|head| head.state.0));
        }
        states.dedup();
        Ok(if let [only] = states[..] { only } else { None })
    }

    /// The session that the next post may use.
    fn fitting_session(&self, room: &RoomRow) -> Result<Option<(Outbound, GroupSession)>> {
        let Some(mut outbound) = self.get(OUTBOUND, &room.id)? else { return Ok(None) };
        let (session, state): (GroupSession, _) =
            (outbound.pickle.load::<GroupSessionPickle, _>()?, self.sole_state(room)?);
        let is_worn = session.message_index() >= SESSION_MESSAGES || self.passed(SESSION_LIFE, outbound.made_at);
        let fits =
            !is_worn && ((state.is_some() && state == outbound.state) || self.recipients(room)? == outbound.recipients);
        outbound.state = state;
        Ok(fits.then_some((outbound, session)))
    }

    /// Asks for the keys that a new session's share would need. Says whether there are any to fetch.
    pub(super) fn want_recipients_keys(&self, room: &RoomRow) -> Result<bool> {
        let mut any = false;
        if self.fitting_session(room)?.is_none() {
            for agent in self.recipients(room)? {
                let is_stale = self.get(PEERS, &agent)?.is_none_or(|peer| self.passed(DAY, peer.checked_at));
                any |= is_stale && !self.can_send_olm(agent)? && self.want_chain(agent)?;
            }
        }
        Ok(any)
    }

    /// Starts a session and shares it. A recipient without keys is left out, and can ask for it later.
    fn start_session(&self, room: &mut RoomRow) -> Result<(Outbound, GroupSession)> {
        let (session, recipients) = (GroupSession::new(SessionConfig::version_1()), self.recipients(room)?);
        let (id, key, account) =
            (session.session_id(), Zeroizing::new(session.session_key().to_base64()), self.identity()?.account()?);
        let copy = Pickle::of(InboundGroupSession::from(&session).pickle())?;
        self.put(INBOUND, &(room.id, id.clone()), &(self.me, copy))?;
        let mut entries = Vec::new();
        for &to in &recipients {
            let payload = share_payload(Addressed { room: room.id, from: self.me, to }, &id, &key, None);
            entries.extend(self.olm_encrypt(&account, to, &payload)?);
        }
        for content in share_contents(&id, &entries) {
            self.write(room, Draft::keys(content.as_str()))?;
        }
        let (pickle, state) = (Pickle::of(session.pickle())?, self.sole_state(room)?);
        Ok((Outbound { pickle, recipients, state, made_at: self.now }, session))
    }

    pub(super) fn post_encrypted(&self, room: &mut RoomRow, body: content::Body) -> Result<EventId> {
        let (outbound, mut session) = match self.fitting_session(room)? {
            Some(fitting) => fitting,
            None => self.start_session(room)?,
        };
        let (k_f, index, key) = (random()?, session.message_index(), (room.id, session.session_id()));
        let (plaintext, commitment) = body.frank(&k_f)?;
        let content = Ciphertext { session: key.1.clone(), body: session.encrypt(plaintext).to_base64() }.to_content();
        if content.len() > MAX_CONTENT_BYTES {
            return Err(Error::TooLong);
        }
        let draft = Draft::post_with(content.as_str(), Some(commitment), Vec::new());
        let id = self.write_read(room, draft, Reading::Shown(body, Some(k_f)))?;
        let mut posts = self.get(OWN_SESSIONS, &key)?.map(|own| own.posts).unwrap_or_default();
        posts.push((index, id));
        self.put(OWN_SESSIONS, &key, &OwnSession { proof: session.session_key().to_base64().into(), posts })?;
        self.put(OUTBOUND, &room.id, &Outbound { pickle: Pickle::of(session.pickle())?, ..outbound })?;
        Ok(id)
    }
}
