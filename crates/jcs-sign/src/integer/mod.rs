//! The integer profile: JSON as JavaScript's `JSON.parse` reads it, written canonically.
//!
//! It differs from RFC 8785 in that lone surrogates are kept, and that only whole numbers within ±(2^53−1) can be
//! written. The last of a repeated name wins, and invalid UTF-8 becomes U+FFFD. Nothing here recurses, so any depth of
//! nesting is safe, and nothing depends on serde_json or its features.
//!
//! ```
//! use jcs_sign::integer::Document;
//!
//! let document = Document::parse(br#"{"b": 1, "a": "\uD800\/", "b": 2.0e1}"#)?;
//! assert_eq!(document.root().to_canonical()?, r#"{"a":"\ud800/","b":20}"#);
//! assert_eq!(document.root().get("b").and_then(|b| b.as_integer()), Some(20));
//!
//! assert!(Document::parse(b"[1.5]")?.root().to_canonical().is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod parse;
mod text;
mod value;
mod write;

pub use parse::SyntaxError;
pub use text::{Str, Text};
pub use value::{Array, Document, MAX_INTEGER, Object, Value};
pub use write::NotInteger;
