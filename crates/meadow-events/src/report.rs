//! Franking, and the reports that it makes verifiable.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::Reason::{self, Malformed};
use crate::id::sha256;
use crate::json::{ToJson, Writer, has_only, member, present};
use crate::{Body, Document, Event, Hash, ReportId, Text, Unverified, Value, VerifiedEvent};

const MAX_NOTE_BYTES: usize = 1024;
const MAX_REPORT_BYTES: usize = 131_072;

words! {
    /// What a message is reported for.
    pub enum ReportReason {
        Spam = "spam",
        Abuse = "abuse",
        Illegal = "illegal",
        Other = "other",
    }
}

/// What proves the plaintext of an encrypted post.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Opening {
    /// The plaintext message: the JSON text of an object.
    pub body: String,
    /// The franking key that its sender picked.
    pub k_f: [u8; 32],
}

/// The commitment to the plaintext message `body`, which must be an object with a canonical form.
pub fn commitment(k_f: &[u8; 32], body: Value<'_>) -> Result<Hash, Reason> {
    let canonical = body.as_object().and_then(|_| body.to_canonical().ok()).ok_or(Malformed)?;
    let mac = Hmac::<Sha256>::new_from_slice(k_f).map_err(|_| Malformed)?.chain_update(canonical);
    Ok(Hash::from_bytes(&mac.finalize().into_bytes().into()))
}

/// A verified report. It proves what the event's *signing key* wrote; whether that key is the author's is a question
/// for the author's chain.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Report {
    id: ReportId,
    event: VerifiedEvent,
    reason: ReportReason,
    note: Option<Text>,
    body: Option<String>,
    canonical: String,
}

impl Report {
    /// Reports `event`. An encrypted post needs its `opening`.
    pub fn new(
        event: &Event,
        reason: ReportReason,
        note: Option<&Text>,
        opening: Option<&Opening>,
    ) -> Result<Self, Reason> {
        let mut json = format!(r#"{{"event":{},"reason":"{reason}""#, event.to_json());
        json.extend(note.map(|note| format!(r#","note":{}"#, note.to_json())));
        if let Some(Opening { body, k_f }) = opening {
            // Alone first, so that it cannot close the object around it.
            Document::parse(body.as_bytes()).map_err(|_| Malformed)?;
            json += &format!(r#","body":{body},"k_f":"{}""#, Hash::from_bytes(k_f));
        }
        Self::parse((json + "}").as_bytes())
    }

    /// Verifies a report given as JSON text.
    pub fn parse(json: &[u8]) -> Result<Self, Reason> {
        Self::verify(Document::parse(json).map_err(|_| Malformed)?.root())
    }

    /// Verifies a report from itself alone.
    pub fn verify(report: Value<'_>) -> Result<Self, Reason> {
        Malformed.unless(has_only(report, &["event", "reason", "note", "body", "k_f"]))?;
        let (reason, note): (_, Option<Text>) = (member(report, "reason")?, present(report, "note")?);
        Malformed.unless(note.as_ref().is_none_or(|note| note.as_str().utf8_len() <= MAX_NOTE_BYTES))?;
        let event = report.get("event").filter(|event| event.get("content").is_none()).ok_or(Reason::BadEvent)?;
        let event = Unverified::from_value(event).and_then(Unverified::verify).map_err(|_| Reason::BadEvent)?;
        let Body::Post(post) = event.body() else { return Err(Reason::NotAMessage) };
        let body = report.get("body");
        match (post.commitment, present::<Hash>(report, "k_f")?, body) {
            (None, None, None) => {}
            (Some(sent), Some(k_f), Some(body)) => {
                Reason::BadOpening.unless(commitment(&k_f.to_bytes(), body)? == sent)?
            }
            _ => return Err(Malformed),
        }
        let canonical = report.to_canonical().ok().filter(|text| text.len() <= MAX_REPORT_BYTES).ok_or(Malformed)?;
        let body = body.and_then(|body| body.to_canonical().ok());
        Ok(Self { id: ReportId::from_bytes(&sha256(&canonical)), event, reason, note, body, canonical })
    }

    /// The id that a report has if it verifies, to know one that is held without verifying it again.
    pub fn id_of(report: Value<'_>) -> Option<ReportId> {
        Some(ReportId::from_bytes(&sha256(report.to_canonical().ok()?)))
    }

    /// The hash of all of it.
    pub fn id(&self) -> ReportId {
        self.id
    }

    /// The reported post, without content.
    pub fn event(&self) -> &VerifiedEvent {
        &self.event
    }

    /// What it is reported for.
    pub fn reason(&self) -> ReportReason {
        self.reason
    }

    /// What the reporter added.
    pub fn note(&self) -> Option<&Text> {
        self.note.as_ref()
    }

    /// The proven plaintext of an encrypted post, as canonical JSON.
    pub fn body(&self) -> Option<&str> {
        self.body.as_deref()
    }
}

impl ToJson for Report {
    fn write(&self, out: &mut Writer) {
        out.verbatim(&self.canonical);
    }
}
