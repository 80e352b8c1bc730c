use std::{fmt, str::FromStr};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde::{Serialize, Serializer};

use crate::{ParseError, text_form::deserialize_from_str};

/// The random bytes in a new token.
pub const TOKEN_ENTROPY_BYTES: usize = 32;

macro_rules! token {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        ///
        /// It has no `Display`, and `Debug` hides it; serde writes it in full. `==` takes
        /// variable time, so a server compares hashes instead.
        #[derive(Clone, PartialEq, Eq)]
        pub struct $name(Box<str>);

        impl $name {
            /// Makes a token of bytes from a secure random source.
            pub fn from_entropy(entropy: [u8; TOKEN_ENTROPY_BYTES]) -> Self {
                Self([$prefix, &URL_SAFE_NO_PAD.encode(entropy)].concat().into())
            }

            /// The secret itself. Keep it out of logs and errors.
            pub fn expose(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = ParseError;

            fn from_str(text: &str) -> Result<Self, ParseError> {
                match text.strip_prefix($prefix) {
                    Some(secret) if is_secret(secret) => Ok(Self(text.into())),
                    _ => Err(ParseError::$name),
                }
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(concat!($prefix, "<hidden>"))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.0)
            }
        }

        deserialize_from_str!($name);
    };
}

token! {
    /// The `ck_` credential, which lets its holder join or watch a cluster (§1).
    JoinToken, "ck_"
}
token! {
    /// The `ak_` credential, which alone can change or delete a cluster (§1).
    AdminToken, "ak_"
}

/// The protocol fixes no length, so other relays' tokens are taken as long as they are URL-safe.
fn is_secret(text: &str) -> bool {
    (1..=256).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte))
}
