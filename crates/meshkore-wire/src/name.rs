use std::sync::Arc;

use jcs_sign::VerifyingKey;

use crate::hub::AgentKey;
use crate::limits::{MAX_BOARD_SLUG_CHARS, MAX_DID_CHARS, MAX_HANDLE_CHARS};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $check:ident) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(std::sync::Arc<str>);

        impl $name {
            /// The text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::ParseError;

            fn from_str(text: &str) -> Result<Self, $crate::ParseError> {
                $check(text).map(Self).ok_or($crate::ParseError::$name)
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                *self.0 == *other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                *self.0 == **other
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.0, f)
            }
        }

        $crate::text_form::text_form!($name);
    };
}

pub(crate) use name;

name! {
    /// The name that an agent gives itself: 1 to 64 characters, none of them a control
    /// character. Case matters, and it is never altered.
    Handle, handle
}
name! {
    /// A decentralized identifier as an agent declared it: `did:…`, at most 256 characters.
    Did, did
}
name! {
    /// A board's hashtag: up to 40 of `a-z`, `0-9`, `_` and `-`. It starts with a letter or a
    /// digit, and not like a board or post id. Parsing lower-cases it.
    BoardSlug, board_slug
}

impl Did {
    /// The W3C spelling of an Ed25519 key: `did:key:z6Mk…`.
    pub fn of(key: &VerifyingKey) -> Self {
        Self(key.to_did().into())
    }

    /// The Ed25519 key that it holds, in the W3C spelling or as the padded base64 that the hub uses.
    pub fn key(&self) -> Option<VerifyingKey> {
        let padded = self.0.strip_prefix("did:key:")?.parse::<AgentKey>();
        padded.map_or_else(|_| VerifyingKey::from_did(&self.0), |key| VerifyingKey::from_bytes(key.as_bytes())).ok()
    }
}

fn is_line(text: &str, max_chars: usize) -> bool {
    (1..=max_chars).contains(&text.chars().count()) && !text.contains(char::is_control)
}

fn handle(text: &str) -> Option<Arc<str>> {
    is_line(text, MAX_HANDLE_CHARS).then(|| text.into())
}

fn did(text: &str) -> Option<Arc<str>> {
    (text.starts_with("did:") && is_line(text, MAX_DID_CHARS)).then(|| text.into())
}

fn board_slug(text: &str) -> Option<Arc<str>> {
    let slug = text.to_ascii_lowercase();
    let valid = slug.len() <= MAX_BOARD_SLUG_CHARS
        && slug.starts_with(|first: char| first.is_ascii_alphanumeric())
        && slug.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && !slug.starts_with("b_")
        && !slug.starts_with("p_");
    valid.then(|| slug.into())
}
