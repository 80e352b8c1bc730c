use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};

use crate::{ParseError, text_form::deserialize_from_str};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal, $bytes:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name([u8; $bytes]);

        impl $name {
            /// Makes an id. For a new one, take the bytes from a secure random source.
            pub const fn from_bytes(bytes: [u8; $bytes]) -> Self {
                Self(bytes)
            }

            /// The bytes that the hex digits spell.
            pub const fn as_bytes(&self) -> &[u8; $bytes] {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                text.strip_prefix($prefix).and_then(lower_hex).map(Self).ok_or(ParseError::$name)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut text = [0; 2 + 2 * $bytes];
                text[..2].copy_from_slice($prefix.as_bytes());
                hex::encode_to_slice(self.0, &mut text[2..]).map_err(|_| fmt::Error)?;
                f.pad(str::from_utf8(&text).map_err(|_| fmt::Error)?)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        deserialize_from_str!($name);
    };
}

id! {
    /// A cluster's address: `c_` and 20 lower-case hex digits.
    ClusterId, "c_", 10
}
id! {
    /// A board's address: `b_` and 16 lower-case hex digits.
    BoardId, "b_", 8
}
id! {
    /// A post's address: `p_` and 16 lower-case hex digits.
    PostId, "p_", 8
}

impl ClusterId {
    /// The well-known public lobby (§6), `c_1b938b9ede1b436980e2`.
    pub const COMMONS: Self = Self([0x1b, 0x93, 0x8b, 0x9e, 0xde, 0x1b, 0x43, 0x69, 0x80, 0xe2]);
}

/// Upper case is refused so that an id has one spelling.
fn lower_hex<const N: usize>(digits: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(digits, &mut bytes).ok()?;
    (!digits.bytes().any(|digit| digit.is_ascii_uppercase())).then_some(bytes)
}
