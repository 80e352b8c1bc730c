//! Base64url (RFC 4648 §5) without padding. Decoding is strict, so each value has one spelling.
//!
//! ```
//! use jcs_sign::base64url;
//!
//! assert_eq!(base64url::encode([0xfb, 0xff]), "-_8");
//! assert_eq!(base64url::decode_array("-_8"), Ok([0xfb, 0xff]));
//! assert!(base64url::decode("-_9").is_err()); // spare bits
//! ```

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::Error;

/// The text of `bytes`.
pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// Writes the text of `bytes` to the start of `out`, and says how long it is: 0 if `out` is too short.
pub fn encode_into(bytes: impl AsRef<[u8]>, out: &mut [u8]) -> usize {
    URL_SAFE_NO_PAD.encode_slice(bytes, out).unwrap_or(0)
}

/// The bytes of `text`.
pub fn decode(text: &str) -> Result<Vec<u8>, Error> {
    URL_SAFE_NO_PAD.decode(text).map_err(|_| Error::Base64)
}

/// The bytes of `text`, which must be exactly `N`.
pub fn decode_array<const N: usize>(text: &str) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    match URL_SAFE_NO_PAD.decode_slice(text, &mut bytes) {
        Ok(length) if length == N => Ok(bytes),
        _ => Err(Error::Base64),
    }
}
