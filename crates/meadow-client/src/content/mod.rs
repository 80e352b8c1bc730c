//! What stands in the `content` of posts and of `room.keys`. Nothing here has state or does I/O.
//!
//! ```
//! use meadow_client::content::Body;
//!
//! let body = Body::new("hello", None, None);
//! let (plaintext, commitment) = body.frank(&[7; 32])?;
//! assert_eq!(Body::unfrank(plaintext.as_bytes(), commitment), Some((body, [7; 32])));
//! # Ok::<(), meadow_client::Error>(())
//! ```

mod body;
mod keys;

pub use body::{Body, Ciphertext, mentions};
pub use keys::{Addressed, Envelope, KeysOutcome, Payload, Share, Wanted};
pub(crate) use keys::{MAX_WANTED, OlmEntry, request_content, request_payload, share_contents, share_payload};
use meadow_events::Value;

/// A member that is a keyword, an id or base64, none of which has escapes.
fn word<'a>(object: Value<'a>, name: &str) -> Option<&'a str> {
    Some(object.get(name)?.as_str()?.escaped())
}
