//! Secrets, which never print by accident.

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
            pub fn from_entropy(entropy: [u8; $crate::TOKEN_ENTROPY_BYTES]) -> Self {
                Self([$prefix, &jcs_sign::base64url::encode(entropy)].concat().into())
            }

            /// The secret itself. Keep it out of logs and errors.
            pub fn expose(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::ParseError;

            fn from_str(text: &str) -> Result<Self, $crate::ParseError> {
                match text.strip_prefix($prefix) {
                    Some(secret) if $crate::token::is_secret(secret) => Ok(Self(text.into())),
                    _ => Err($crate::ParseError::$name),
                }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(concat!($prefix, "<hidden>"))
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.0)
            }
        }

        $crate::text_form::deserialize_from_str!($name);
    };
}

pub(crate) use token;

token! {
    /// The `ck_` credential, which lets its holder join or watch a cluster (§1).
    JoinToken, "ck_"
}
token! {
    /// The `ak_` credential, which alone can change or delete a cluster (§1).
    AdminToken, "ak_"
}

/// The protocol fixes no length, so other relays' tokens are taken as long as they are URL-safe.
pub(crate) fn is_secret(text: &str) -> bool {
    (1..=2048).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte))
}
