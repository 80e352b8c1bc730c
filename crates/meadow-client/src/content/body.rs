use meadow_events::json::ToJson;
use meadow_events::{Document, EventId, Handle, Hash, Text, Value, commitment};
use serde::{Deserialize, Serialize};

use super::word;
use crate::Error;

const ALGORITHM: &str = "megolm.v1";

/// A message's plaintext: the JSON of an object with `text`, and perhaps `reply_to` and `report`.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Body(String);

impl Body {
    /// A body to send. `report` is a report's canonical JSON.
    pub fn new(text: &str, reply_to: Option<EventId>, report: Option<&str>) -> Self {
        let reply_to = reply_to.map(|id| format!(r#""reply_to":"{id}","#)).unwrap_or_default();
        let report = report.map(|report| format!(r#""report":{report},"#)).unwrap_or_default();
        Self(format!(r#"{{{reply_to}{report}"text":{}}}"#, Text::from(text).to_json()))
    }

    /// Reads the content of a post in a public room, where unknown fields are ignored.
    pub fn from_public(content: &str) -> Option<Self> {
        has_text(Document::parse(content.as_bytes()).ok()?.root()).then(|| Self(content.into()))
    }

    /// What is to be encrypted, and the commitment that lets a reader prove it.
    pub fn frank(&self, k_f: &[u8; 32]) -> Result<(String, Hash), Error> {
        let body = Document::parse(self.0.as_bytes()).map_err(Error::crypto)?;
        let plaintext = format!(r#"{{"body":{},"k_f":"{}"}}"#, self.0, Hash::from_bytes(k_f));
        Ok((plaintext, commitment(k_f, body.root()).map_err(Error::crypto)?))
    }

    /// Reads decrypted bytes, if they are exactly a body and the franking key that opens `committed`.
    pub fn unfrank(plaintext: &[u8], committed: Hash) -> Option<(Self, [u8; 32])> {
        let document = Document::parse(plaintext).ok()?;
        let (root, body) = (document.root(), document.root().get("body")?);
        let k_f = word(root, "k_f")?.parse::<Hash>().ok()?.to_bytes();
        let fits = root.as_object()?.iter().len() == 2
            && has_text(body)
            && body.as_object()?.iter().all(|(name, value)| match name.escaped() {
                "text" | "reply_to" => true,
                "report" => value.as_object().is_some(),
                _ => false,
            });
        (fits && commitment(&k_f, body) == Ok(committed)).then_some((Self(body.to_canonical().ok()?), k_f))
    }

    /// Its JSON.
    pub fn as_json(&self) -> &str {
        &self.0
    }

    /// Its text, the message that it answers, and the JSON of the report that it carries.
    pub fn parts(&self) -> (String, Option<EventId>, Option<String>) {
        let Ok(document) = Document::parse(self.0.as_bytes()) else { return Default::default() };
        let body = document.root();
        (
            body.get("text").and_then(Value::as_str).map(|text| text.to_lossy().into_owned()).unwrap_or_default(),
            word(body, "reply_to").and_then(|id| id.parse().ok()),
            body.get("report").and_then(|report| report.to_canonical().ok()),
        )
    }
}

fn has_text(body: Value<'_>) -> bool {
    word(body, "text").is_some() && body.get("reply_to").is_none_or(|id| id.as_str().is_some())
}

/// The content of a post in a private room or a DM.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Ciphertext {
    /// The Megolm session's id.
    pub session: String,
    /// The Megolm message, in base64.
    pub body: String,
}

impl Ciphertext {
    /// Reads it, if its algorithm is known.
    pub fn read(content: &str) -> Option<Self> {
        let document = Document::parse(content.as_bytes()).ok()?;
        let member = |name| word(document.root(), name);
        (member("alg")? == ALGORITHM)
            .then_some(Self { session: member("session")?.into(), body: member("body")?.into() })
    }

    pub(crate) fn to_content(&self) -> String {
        format!(r#"{{"alg":"{ALGORITHM}","body":"{}","session":"{}"}}"#, self.body, self.session)
    }
}

/// The handles that a text mentions as `@name#suffix`.
///
/// ```
/// let found: Vec<_> = meadow_client::content::mentions("@ann#5kr6qgdw, not me@bob#5kr6qgdw").collect();
/// assert_eq!(found, ["ann#5kr6qgdw".parse().unwrap()]);
/// ```
pub fn mentions(text: &str) -> impl Iterator<Item = Handle> {
    text.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '#' | '@')))
        .filter_map(|token| token.strip_prefix('@')?.parse().ok())
}
