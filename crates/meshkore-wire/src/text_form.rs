//! Serde for types that travel as their text form.

use std::{fmt, marker::PhantomData, str::FromStr};

use serde::de;

/// Implements `Deserialize` through `FromStr`, without copying the text first.
macro_rules! deserialize_from_str {
    ($name:ty) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::text_form::Parse(std::marker::PhantomData))
            }
        }
    };
}

/// Implements `Display` and serde for a type with `as_str` and `FromStr`.
macro_rules! text_form {
    ($name:ty) => {
        $crate::text_form::deserialize_from_str!($name);

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

/// Gives a field-less enum its words, in both directions. `$fault` is for any other word.
macro_rules! words {
    ($name:ident, $fault:ident, { $($variant:ident => $word:literal),+ $(,)? }) => {
        impl $name {
            /// The word on the wire.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::ParseError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err($crate::ParseError::$fault),
                }
            }
        }

        $crate::text_form::text_form!($name);
    };
}

pub(crate) use {deserialize_from_str, text_form, words};

pub(crate) struct Parse<T>(pub(crate) PhantomData<T>);

impl<T: FromStr<Err: fmt::Display>> de::Visitor<'_> for Parse<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
}
