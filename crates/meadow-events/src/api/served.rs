use crate::json::{FromJson, Invalid, ToJson, Writer, member};
use crate::{Effect, Reason, Text, Unverified, Value};

words! {
    /// Why a node serves an event without its content.
    pub enum Withheld {
        /// Its author deleted it.
        Author = "author",
        /// A moderator deleted it.
        Moderator = "moderator",
        /// The node's operator took it down.
        Operator = "operator",
        /// It is older than the node keeps content.
        Expired = "expired",
    }
}

impl From<Effect> for Withheld {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Author => Self::Author,
            Effect::Moderator => Self::Moderator,
        }
    }
}

/// An event as a client reads it from an answer. All but the event is only the node's word.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct ServedEvent {
    /// The event, or what is wrong with its form. One bad event does not spoil an answer.
    pub event: Result<Unverified, Reason>,
    /// `rejected` or `soft_failed`, if the node marks it.
    pub status: Option<String>,
    /// Why the node rejected it.
    pub reason: Option<String>,
    /// Why its content is gone.
    pub withheld: Option<Withheld>,
}

impl FromJson<'_> for ServedEvent {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        Ok(Self {
            event: Unverified::from_served(value),
            status: member(value, "status")?,
            reason: member(value, "reason")?,
            withheld: member(value, "withheld").unwrap_or(None),
        })
    }
}

/// A string in a place where an id is meant, but any is allowed.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub enum Named<T> {
    /// An id.
    Id(T),
    /// Something else, which names nothing.
    Other(Text),
}

impl<T: Copy> Named<T> {
    /// The id, if it is one.
    pub fn id(&self) -> Option<T> {
        if let Self::Id(id) = self { Some(*id) } else { None }
    }
}

impl<T> From<T> for Named<T> {
    fn from(id: T) -> Self {
        Self::Id(id)
    }
}

impl<T: ToJson> ToJson for Named<T> {
    fn write(&self, out: &mut Writer) {
        match self {
            Self::Id(id) => id.write(out),
            Self::Other(text) => text.write(out),
        }
    }
}

impl<'a, T: FromJson<'a>> FromJson<'a> for Named<T> {
    fn read(value: Value<'a>) -> Result<Self, Invalid> {
        value.as_str().and_then(Self::read_name).ok_or(Invalid::expected("made of strings"))
    }

    fn read_name(name: jcs_sign::integer::Str<'a>) -> Option<Self> {
        Some(T::read_name(name).map_or_else(|| Self::Other(name.into()), Self::Id))
    }
}
