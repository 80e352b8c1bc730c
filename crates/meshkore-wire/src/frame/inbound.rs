//! A client's frame as the relay reads it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jcs_sign::VerifyingKey;
use serde_json::value::RawValue;

use super::PING;
use crate::json::{self, Json};
use crate::limits::{MAX_FRAME_BYTES, MAX_JSON_DEPTH, MAX_RECIPIENTS};
use crate::{ApiError, Did, ErrorCode};

const JSON_SPACE: [char; 4] = [' ', '\t', '\n', '\r'];

/// What one frame from a client asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Inbound<'a> {
    /// The text [`PING`], which is answered and not relayed.
    Ping,
    /// A message to relay.
    Submission(Submission<'a>),
}

/// A message that a client wants relayed, borrowed from its frame.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Submission<'a> {
    pub(super) to: Option<Addressees<'a>>,
    pub(super) payload: Payload<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Payload<'a> {
    /// Valid JSON, to pass on as it is.
    Json(&'a str),
    /// Bare text, to pass on as a JSON string.
    Text(&'a str),
}

/// The `to` of a direct message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Addressees<'a> {
    /// As sent, which the message and its ack repeat.
    pub(super) json: &'a str,
    names: Names<'a>,
    /// From `to_did`.
    keys: Vec<(String, VerifyingKey)>,
}

/// Most direct messages have one addressee, who should cost no allocation.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Names<'a> {
    One(Cow<'a, str>),
    Many(Vec<Cow<'a, str>>),
}

impl<'a> Inbound<'a> {
    /// Reads a text frame. The error is the one to send back in place of an ack.
    ///
    /// ```
    /// use meshkore_wire::{ErrorCode, frame::Inbound};
    ///
    /// assert!(matches!(Inbound::parse("just text"), Ok(Inbound::Submission(_))));
    /// // A mangled direct message is refused, not broadcast as text.
    /// let mangled = Inbound::parse(r#"{"to":"bob","payload":"psst"#);
    /// assert_eq!(mangled.unwrap_err().error, ErrorCode::BadJson);
    /// ```
    pub fn parse(frame: &'a str) -> Result<Self, ApiError> {
        check_size(frame.len())?;
        if frame == PING {
            return Ok(Self::Ping);
        }
        // A file piped into a socket may open with a byte-order mark, which
        // must not turn a direct message into a broadcast of its text.
        let json = frame.strip_prefix('\u{feff}').unwrap_or(frame);
        if let Some(([to, payload, to_did], whole)) = json::members(json, ["to", "payload", "to_did"]) {
            let mut submission = Submission::from_object(to.map(|to| to.text), payload.unwrap_or(whole))?;
            if let Some(did) = to_did.filter(|did| did.text != "null") {
                submission.only_for(did.text)?;
            }
            return Ok(Self::Submission(submission));
        }
        let json = json.trim_matches(JSON_SPACE);
        if opens_like_a_submission(json) {
            let fault =
                serde_json::from_str::<&RawValue>(json).err().map(|fault| fault.to_string()).unwrap_or_default();
            return Err(ApiError::new(ErrorCode::BadJson, format!("the frame is not valid JSON: {fault}")));
        }
        let payload = if json::is_string(json) { Payload::Json(json) } else { Payload::Text(frame) };
        Ok(Self::Submission(Submission { to: None, payload }))
    }

    /// Reads a binary frame, which counts as text if it is UTF-8.
    pub fn parse_binary(frame: &'a [u8]) -> Result<Self, ApiError> {
        check_size(frame.len())?;
        let text = str::from_utf8(frame)
            .map_err(|_| ApiError::new(ErrorCode::BadFrame, "a binary frame must hold UTF-8 text"))?;
        Self::parse(text)
    }
}

fn check_size(bytes: usize) -> Result<(), ApiError> {
    match bytes {
        0 => Err(ApiError::new(ErrorCode::EmptyFrame, "the frame is empty")),
        1..=MAX_FRAME_BYTES => Ok(()),
        _ => Err(ApiError::new(
            ErrorCode::FrameTooLarge,
            format!("the frame has {bytes} bytes; the limit is {MAX_FRAME_BYTES}"),
        )),
    }
}

fn opens_like_a_submission(json: &str) -> bool {
    let first = json.strip_prefix('{').unwrap_or_default().trim_start_matches(JSON_SPACE);
    ["\"to\"", "\"payload\"", "\"to_did\""].iter().any(|key| first.starts_with(key))
}

impl<'a> Submission<'a> {
    #[inline]
    fn from_object(to: Option<&'a str>, payload: Json<'a>) -> Result<Self, ApiError> {
        if payload.depth > MAX_JSON_DEPTH {
            let detail = format!("the payload nests more than {MAX_JSON_DEPTH} levels deep");
            return Err(ApiError::new(ErrorCode::BadJson, detail));
        }
        let to = match to {
            None | Some("null") => None,
            Some(json) => Some(Addressees::parse(json).ok_or_else(|| {
                let detail = format!("`to` must be a handle or a list of 1 to {MAX_RECIPIENTS} handles");
                ApiError::new(ErrorCode::BadTo, detail)
            })?),
        };
        Ok(Self { to, payload: Payload::Json(payload.text) })
    }

    #[cold]
    fn only_for(&mut self, dids: &str) -> Result<(), ApiError> {
        let dids = serde_json::from_str::<BTreeMap<String, Did>>(dids).ok().filter(|dids| dids.len() <= MAX_RECIPIENTS);
        let keys = dids.and_then(|dids| dids.into_iter().map(|(name, did)| Some((name, did.key()?))).collect());
        let (to, keys) = self.to.as_mut().zip(keys).ok_or_else(|| {
            ApiError::new(ErrorCode::BadTo, "`to_did` must map handles to the did:key of Ed25519 keys, and needs `to`")
        })?;
        to.keys = keys;
        Ok(())
    }

    /// Whom it is for; `None` is everyone.
    pub fn to(&self) -> Option<&Addressees<'a>> {
        self.to.as_ref()
    }

    /// The text in which to look for [hashtags](crate::hashtag): a string
    /// payload, or the string `payload.text`. `None`, found without decoding
    /// anything, when there can be no `#` in it.
    pub fn tagged_text(&self) -> Option<Cow<'a, str>> {
        let (Payload::Text(source) | Payload::Json(source)) = self.payload;
        let has_hash = memchr::memchr(b'#', source.as_bytes()).is_some();
        match self.payload {
            Payload::Text(text) => has_hash.then_some(Cow::Borrowed(text)),
            Payload::Json(json) if !has_hash && !json.contains("\\u0023") => None,
            Payload::Json(json) if json.starts_with('{') => json::string_member(json, "text"),
            Payload::Json(json) => json::string(json),
        }
    }
}

impl<'a> Addressees<'a> {
    fn parse(json: &'a str) -> Option<Self> {
        let name = |json| json::string(json).filter(|name| !name.is_empty());
        if !json.starts_with('[') {
            return Some(Self { json, names: Names::One(name(json)?), keys: Vec::new() });
        }
        let list: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        if !(1..=MAX_RECIPIENTS).contains(&list.len()) {
            return None;
        }
        let mut names = list.into_iter().map(|item| name(item.get())).collect::<Option<Vec<_>>>()?;
        names.sort_unstable();
        names.dedup();
        Some(Self { json, names: Names::Many(names), keys: Vec::new() })
    }

    /// The key that a socket of this name must have proved to get the message, if the sender named one.
    pub fn key_of(&self, name: &str) -> Option<&VerifyingKey> {
        self.keys.iter().find_map(|(named, key)| (named == name).then_some(key))
    }

    /// Each name once, however often it was listed.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names = match &self.names {
            Names::One(name) => std::slice::from_ref(name),
            Names::Many(names) => names,
        };
        names.iter().map(AsRef::as_ref)
    }
}
