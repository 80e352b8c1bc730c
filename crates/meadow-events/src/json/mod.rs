//! Typed values to and from JSON, in the [integer profile](jcs_sign::integer) that Meadow signs.
//!
//! ```
//! use meadow_events::api::RoomsRequest;
//! use meadow_events::json::{ToJson, from_slice};
//!
//! let request = RoomsRequest { query: Some("timeout".into()), ..Default::default() };
//! assert_eq!(request.to_json(), r#"{"query":"timeout"}"#);
//! assert_eq!(request.to_gateway_safe().as_str(), r#"{"query":"\u0074imeout"}"#);
//! assert_eq!(from_slice(br#"{"query": "timeout"}"#), Ok(request));
//! ```

#[macro_use]
mod macros;
mod gateway;
mod read;
mod write;

pub use read::{FromJson, Invalid, from_slice, member};
pub(crate) use read::{distinct, has_only, present};
pub use write::{Members, ToJson, Writer};

/// An object with free names, in the order they are written.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Map<K, V>(pub Vec<(K, V)>);

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V> Map<K, V> {
    /// The value of `key`, by a linear search.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }
}

/// A member that is written as `null` when it is empty. A plain `Option` is left out.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Nullable<T>(pub Option<T>);

/// JSON text that has none of the phrases that gateways take for a failure, and so is written as it is.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Raw(String);

impl Raw {
    /// Takes text that came from [`ToJson::to_gateway_safe`], whole or joined at its punctuation. It is not checked.
    pub fn from_safe(text: String) -> Self {
        Self(text)
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The text.
    pub fn into_string(self) -> String {
        self.0
    }
}
