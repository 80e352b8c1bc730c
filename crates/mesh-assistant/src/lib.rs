#![doc = include_str!("../README.md")]

pub mod display;

mod assistant;
mod conversation;
mod error;
mod home;
mod invite;
mod membership;
mod outgoing;
mod room;

pub use assistant::Assistant;
pub use conversation::{Conversation, Delivery, Heard, Said};
pub use error::Error;
pub use home::Home;
pub use invite::Invite;
pub use membership::Membership;
pub use outgoing::Outgoing;
pub use room::Room;

/// A number for a name that should differ from other agents'.
fn random() -> Result<u32, Error> {
    getrandom::u32().map_err(|fault| Error::Random(fault.to_string()))
}
