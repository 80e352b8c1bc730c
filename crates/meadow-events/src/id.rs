//! Ids are held as their text, which is the order that the protocol sorts them in.

use std::fmt;
use std::str::FromStr;

use jcs_sign::base64url;
use jcs_sign::integer::Str;
use sha2::{Digest, Sha256};

use crate::json::{FromJson, Invalid, ToJson, Writer};
use crate::{PreparedKey, Value, VerifyingKey};

/// The text is not the kind of id that it names.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[error("not {0}")]
pub struct InvalidId(&'static str);

/// Whether this is 43 characters of base64url, whatever the spare bits of the last.
pub(crate) fn is_base64url_of_32(text: &[u8]) -> bool {
    let fits = |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'-') | (byte == b'_');
    text.len() == 43 && text.iter().fold(true, |all, &byte| all & fits(byte))
}

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident = $prefix:literal, $described:literal;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
        pub struct $name([u8; $prefix.len() + 43]);

        impl $name {
            /// The one of these 32 bytes.
            pub fn from_bytes(bytes: &[u8; 32]) -> Self {
                let mut text = [0; $prefix.len() + 43];
                text[..$prefix.len()].copy_from_slice($prefix.as_bytes());
                base64url::encode_into(bytes, &mut text[$prefix.len()..]);
                Self(text)
            }

            /// Its 32 bytes.
            pub fn to_bytes(&self) -> [u8; 32] {
                base64url::decode_array(&self.as_str()[$prefix.len()..]).unwrap_or_default()
            }

            /// Its text.
            pub fn as_str(&self) -> &str {
                str::from_utf8(&self.0).unwrap_or_default()
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                let no_spare_bits = |rest: &[u8]| b"AEIMQUYcgkosw048".contains(&rest[42]);
                let rest = text.as_bytes().strip_prefix($prefix.as_bytes());
                let valid = rest.is_some_and(|rest| is_base64url_of_32(rest) && no_spare_bits(rest));
                text.as_bytes().try_into().ok().filter(|_| valid).map(Self).ok_or(InvalidId($described))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        /// Its text, or its 32 bytes in a binary format.
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                if out.is_human_readable() { out.serialize_str(self.as_str()) } else { self.to_bytes().serialize(out) }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                if input.is_human_readable() {
                    return String::deserialize(input)?.parse().map_err(serde::de::Error::custom);
                }
                <[u8; 32]>::deserialize(input).map(|bytes| Self::from_bytes(&bytes))
            }
        }

        impl ToJson for $name {
            fn write(&self, out: &mut Writer) {
                out.quoted(self.as_str());
            }
        }

        impl<'a> FromJson<'a> for $name {
            fn read(value: Value<'a>) -> Result<Self, Invalid> {
                value.as_str().and_then(Self::read_name).ok_or(Invalid::expected($described))
            }

            fn read_name(name: Str<'a>) -> Option<Self> {
                name.escaped().parse().ok()
            }
        }
    )*};
}

ids! {
    /// `a_` and an agent's first public key. It outlives rotations.
    ///
    /// ```
    /// let alice: meadow_events::AgentId = "a_GtcsYFMHU0J4gPku0zTQ7_GxiZrliecaVpGWxjWY9-o".parse()?;
    /// assert_eq!(alice.handle("alice").to_string(), "alice#5kr6qgdw");
    /// # Ok::<(), meadow_events::InvalidId>(())
    /// ```
    AgentId = "a_", "an agent id";
    /// `n_` and a node's public key.
    NodeId = "n_", "a node id";
    /// `e_` and the hash of an event's header.
    EventId = "e_", "an event id";
    /// `r_` and the hash of the header of a room's `room.create`.
    RoomId = "r_", "a room id";
    /// `p_` and the hash of a report.
    ReportId = "p_", "a report id";
    /// A public key, checked for its length only.
    Key = "", "a key";
    /// A SHA-256 hash or HMAC.
    Hash = "", "a hash";
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

impl Hash {
    /// The SHA-256 of `bytes`.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::from_bytes(&sha256(bytes))
    }
}

impl Key {
    /// Decodes it as an Ed25519 key, if it is a point. That takes microseconds, so keep one that is used often.
    pub fn decode(&self) -> Option<PreparedKey> {
        VerifyingKey::from_bytes(&self.to_bytes()).ok().map(PreparedKey::from)
    }
}

impl From<VerifyingKey> for Key {
    fn from(key: VerifyingKey) -> Self {
        Self::from_bytes(key.as_bytes())
    }
}

impl AgentId {
    /// The identity key.
    pub fn key(&self) -> Key {
        Key(std::array::from_fn(|index| self.0[index + 2]))
    }

    /// Its handle under the name `name`.
    pub fn handle(&self, name: &str) -> Handle {
        let suffix = data_encoding::BASE32_NOPAD.encode(&sha256(self.to_bytes())[..5]);
        Handle(format!("{name}#{}", suffix.to_ascii_lowercase()))
    }

    /// The key of the pair's DMs, the same from either side.
    pub fn dm_key(&self, other: &Self) -> Hash {
        Hash::of([self.min(other), self.max(other)].to_json())
    }
}

impl NodeId {
    /// The node's key.
    pub fn key(&self) -> Key {
        Key::from_bytes(&self.to_bytes())
    }
}

impl RoomId {
    /// The id of its `room.create`.
    pub fn create_event(&self) -> EventId {
        EventId::from_bytes(&self.to_bytes())
    }
}

/// An agent's current name, `#`, and eight characters that follow from its id.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Handle(String);

impl Handle {
    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub(crate) fn is_agent_name(name: &str) -> bool {
    (2..=32).contains(&name.len()) && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
}

impl FromStr for Handle {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let is_suffix =
            |suffix: &str| suffix.len() == 8 && suffix.bytes().all(|c| matches!(c, b'a'..=b'z' | b'2'..=b'7'));
        let valid = text.split_once('#').is_some_and(|(name, suffix)| is_agent_name(name) && is_suffix(suffix));
        valid.then(|| Self(text.into())).ok_or(InvalidId("a handle"))
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl ToJson for Handle {
    fn write(&self, out: &mut Writer) {
        out.quoted(&self.0);
    }
}

impl FromJson<'_> for Handle {
    fn read(value: Value<'_>) -> Result<Self, Invalid> {
        value.as_str().and_then(|text| text.escaped().parse().ok()).ok_or(Invalid::expected("a handle"))
    }
}
