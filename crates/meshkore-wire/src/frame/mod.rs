//! The frames of a cluster's Wall (protocol sections 2 and 4).
//!
//! | | A client | A relay |
//! |---|---|---|
//! | client to relay | writes a [`ClientFrame`] | reads an [`Inbound`] |
//! | relay to client | reads a [`ServerFrame`] | writes a [`ServerFrame`]; messages and acks through [`Origin`] and [`Submission`] |
//!
//! A payload is never parsed and printed again: its JSON text reaches the
//! recipient byte for byte.
//!
//! ```
//! use meshkore_wire::frame::{Inbound, Origin, ServerFrame, Stamp};
//!
//! // The relay reads what Alice sent, and puts it in an envelope.
//! let Inbound::Submission(sent) = Inbound::parse(r#"{"to":"bob","payload":{"price":1.10}}"#)? else {
//!     unreachable!()
//! };
//! let mut frame = Vec::new();
//! let stamp = Stamp { ts: 1_730_000_000, seq: 1, ..Stamp::default() };
//! Origin::new(&"alice".parse()?, None, false).write_message(&mut frame, &sent, &stamp);
//!
//! // Bob reads the envelope.
//! let ServerFrame::Message(message) = ServerFrame::parse(str::from_utf8(&frame)?)? else {
//!     unreachable!()
//! };
//! assert_eq!(message.from.as_str(), "alice");
//! assert_eq!(message.payload.get(), r#"{"price":1.10}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod client;
mod envelope;
mod inbound;
mod proof;
mod server;

pub use client::{ClientFrame, Recipients};
pub use envelope::{Origin, Stamp};
pub use inbound::{Addressees, Inbound, Submission};
pub use proof::{Challenge, Claim, PROOF_SECS, Proof};
pub use server::{Ack, BoardEvent, BoardFrame, Closed, FrameError, Message, Presence, Ready, ServerFrame, Status};

/// The text frame with which a browser, which cannot send WebSocket pings, tests its socket.
pub const PING: &str = "ping";
/// The answer to [`PING`], and the only frame from a relay that is not JSON.
pub const PONG: &str = "pong";
