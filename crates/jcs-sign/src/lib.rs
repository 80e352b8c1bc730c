#![doc = include_str!("../README.md")]

pub mod base64url;
mod canonical;
mod error;
pub mod integer;
mod keys;
mod prepared;

pub use canonical::canonicalize;
pub use error::Error;
pub use keys::{Signature, SigningKey, VerifyingKey};
pub use prepared::PreparedKey;
/// Wipes what it holds when dropped.
pub use zeroize::Zeroizing;
