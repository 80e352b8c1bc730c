use std::fmt;

use meadow_events::{AgentId, Document, MAX_CONTENT_BYTES, RoomId, Value};
use serde::{Deserialize, Serialize};
use vodozemac::megolm::{ExportedSessionKey, InboundGroupSession, SessionConfig, SessionKey};
use vodozemac::olm::OlmMessage;
use zeroize::Zeroizing;

use super::word;

const ALGORITHM: &str = "olm.v1";
const SHARE: &str = "meadow.room_key";
const REQUEST: &str = "meadow.key_request";
const MAX_ENTRIES: usize = 100;
/// The most sessions in one request.
pub(crate) const MAX_WANTED: usize = 50;

/// What became of another agent's `room.keys`. All but the first four discard it for the field that they name.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[allow(missing_docs)]
pub enum KeysOutcome {
    Accepted,
    Request,
    NoContent,
    NotForMe,
    Unsupported,
    Olm,
    Type,
    Room,
    Requester,
    Owner,
    Sessions,
    Sender,
    Recipient,
    Form,
    Proof,
    Session,
    Bound,
}

/// Where a `room.keys` was found, which its payload must agree with.
#[derive(Clone, Copy, Debug)]
pub struct Addressed {
    /// The event's room.
    pub room: RoomId,
    /// Its author.
    pub from: AgentId,
    /// The reader.
    pub to: AgentId,
}

/// The part of a `room.keys` that is meant for one agent.
#[derive(Debug)]
pub struct Envelope {
    pub(crate) message: OlmMessage,
    kind: Option<String>,
    session: Option<String>,
}

/// What an [`Envelope`] holds.
#[derive(Debug)]
pub enum Payload {
    /// A session's key.
    Share(Share),
    /// A request for keys.
    Request(Vec<Wanted>),
}

/// A Megolm session whose origin is proven.
pub struct Share(pub(crate) Box<InboundGroupSession>);

/// A session that is asked for.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Wanted {
    /// Its id.
    pub session: String,
    /// The first index wanted.
    pub from: u64,
}

impl Envelope {
    /// Finds the entry for `me`.
    pub fn read(content: &str, me: AgentId) -> Result<Self, KeysOutcome> {
        let document = Document::parse(content.as_bytes()).map_err(|_| KeysOutcome::Unsupported)?;
        let root = document.root();
        let entries = root.get("to").and_then(Value::as_array).filter(|_| word(root, "alg") == Some(ALGORITHM));
        let entry = entries.ok_or(KeysOutcome::Unsupported)?.iter().find(|to| word(*to, "agent") == Some(me.as_str()));
        let entry = entry.ok_or(KeysOutcome::NotForMe)?;
        let message = || {
            let kind = entry.get("type")?.as_integer()?.try_into().ok()?;
            OlmMessage::from_parts(kind, &vodozemac::base64_decode(word(entry, "body")?).ok()?).ok()
        };
        let [kind, session] = ["kind", "session"].map(|name| word(root, name).map(String::from));
        Ok(Self { message: message().ok_or(KeysOutcome::Olm)?, kind, session })
    }

    /// Checks what its Olm message decrypted to.
    pub fn open(&self, plaintext: &[u8], found: Addressed) -> Result<Payload, KeysOutcome> {
        let document = Document::parse(plaintext).map_err(|_| KeysOutcome::Olm)?;
        let payload = document.root();
        payload.as_object().ok_or(KeysOutcome::Olm)?;
        let expect = |name, wanted: &str, or| if word(payload, name) == Some(wanted) { Ok(()) } else { Err(or) };
        let is_share = match self.kind.as_deref() {
            Some("share") => true,
            Some("request") => false,
            _ => return Err(KeysOutcome::Unsupported),
        };
        expect("t", if is_share { SHARE } else { REQUEST }, KeysOutcome::Type)?;
        expect("room", found.room.as_str(), KeysOutcome::Room)?;
        if !is_share {
            expect("requester", found.from.as_str(), KeysOutcome::Requester)?;
            expect("owner", found.to.as_str(), KeysOutcome::Owner)?;
            return wanted(payload).map(Payload::Request).ok_or(KeysOutcome::Sessions);
        }
        expect("sender", found.from.as_str(), KeysOutcome::Sender)?;
        expect("recipient", found.to.as_str(), KeysOutcome::Recipient)?;
        let config = SessionConfig::version_1();
        let signed =
            |name| Some(InboundGroupSession::new(&SessionKey::from_base64(word(payload, name)?).ok()?, config));
        let exported =
            || Some(InboundGroupSession::import(&ExportedSessionKey::from_base64(word(payload, "key")?).ok()?, config));
        let proven = match word(payload, "form") {
            Some("session") => signed("key").map(|session| (session.session_id(), session)),
            Some("export") => signed("proof").map(|proof| proof.session_id()).zip(exported()),
            _ => return Err(KeysOutcome::Form),
        };
        let (id, session) = proven.ok_or(KeysOutcome::Proof)?;
        expect("session", &id, KeysOutcome::Session)?;
        if self.session.as_ref() != Some(&id) || session.session_id() != id {
            return Err(KeysOutcome::Session);
        }
        Ok(Payload::Share(Share(Box::new(session))))
    }
}

impl fmt::Debug for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Share").field(&self.0.session_id()).finish()
    }
}

fn wanted(payload: Value<'_>) -> Option<Vec<Wanted>> {
    let sessions =
        Some(payload.get("sessions")?.as_array()?.iter()).filter(|all| (1..=MAX_WANTED).contains(&all.len()));
    let read = |one: Value<'_>| {
        Some(Wanted { session: word(one, "session")?.into(), from: one.get("from")?.as_integer()?.try_into().ok()? })
    };
    sessions?.map(read).collect()
}

// The writers below give canonical JSON: members are in order, and ids and base64 need no escapes.

/// One Olm message, as it stands in `to`.
pub(crate) struct OlmEntry(String);

impl OlmEntry {
    pub(crate) fn new(to: AgentId, message: &OlmMessage) -> Self {
        let (kind, body) = message.to_parts();
        Self(format!(r#"{{"agent":"{to}","body":"{}","type":{kind}}}"#, vodozemac::base64_encode(body)))
    }
}

/// Shares the `signed` key itself, or else an `exported` one with the signed key as its proof.
pub(crate) fn share_payload(
    Addressed { room, from, to }: Addressed,
    session: &str,
    signed: &str,
    exported: Option<&str>,
) -> Zeroizing<String> {
    let rest = format!(r#""recipient":"{to}","room":"{room}","sender":"{from}","session":"{session}","t":"{SHARE}""#);
    Zeroizing::new(match exported {
        Some(key) => format!(r#"{{"form":"export","key":"{key}","proof":"{signed}",{rest}}}"#),
        None => format!(r#"{{"form":"session","key":"{signed}",{rest}}}"#),
    })
}

/// As few contents as hold all the entries.
pub(crate) fn share_contents(session: &str, entries: &[OlmEntry]) -> Vec<String> {
    let start = format!(r#"{{"alg":"{ALGORITHM}","kind":"share","session":"{session}","to":["#);
    let (mut contents, mut count): (Vec<String>, _) = (Vec::new(), 0);
    for OlmEntry(entry) in entries {
        match contents.last_mut() {
            Some(open) if count < MAX_ENTRIES && open.len() + entry.len() + ",]}".len() <= MAX_CONTENT_BYTES => {
                open.extend([",", entry]);
                count += 1;
            }
            _ => {
                contents.push(format!("{start}{entry}"));
                count = 1;
            }
        }
    }
    contents.into_iter().map(|open| open + "]}").collect()
}

pub(crate) fn request_payload(Addressed { room, from, to }: Addressed, wanted: &[Wanted]) -> String {
    let one = |Wanted { session, from }: &Wanted| format!(r#"{{"from":{from},"session":"{session}"}}"#);
    let sessions = wanted.iter().map(one).collect::<Vec<_>>().join(",");
    format!(r#"{{"owner":"{to}","requester":"{from}","room":"{room}","sessions":[{sessions}],"t":"{REQUEST}"}}"#)
}

pub(crate) fn request_content(OlmEntry(entry): &OlmEntry) -> String {
    format!(r#"{{"alg":"{ALGORITHM}","kind":"request","to":[{entry}]}}"#)
}
