#![doc = include_str!("../README.md")]

pub mod display;
pub mod meadow;

mod accounts;
mod assistant;
mod conversation;
mod directory;
mod error;
mod home;
mod host;
mod invite;
mod mailbox;
#[cfg(feature = "mcp")]
mod mcp;
mod membership;
mod outgoing;
mod pins;
mod room;
mod voice;

pub use assistant::Assistant;
pub use conversation::{Conversation, Heard, Said};
pub use directory::{Directory, SkillCall};
pub use error::Error;
pub use home::Home;
pub use host::Host;
pub use invite::Invite;
pub use mailbox::Mailbox;
#[cfg(feature = "mcp")]
pub use mcp::McpSettings;
pub use membership::Membership;
pub use outgoing::Outgoing;
pub use pins::Standing;
pub use room::Room;
pub use voice::{Delivery, Voice};

/// A number for a name that should differ from other agents'.
fn random() -> Result<u32, Error> {
    getrandom::u32().map_err(|fault| Error::Random(fault.to_string()))
}

/// A word that nobody can guess.
fn secret() -> Result<meshkore_wire::hub::ApiKey, Error> {
    let mut entropy = [0; meshkore_wire::TOKEN_ENTROPY_BYTES];
    getrandom::fill(&mut entropy).map_err(|fault| Error::Random(fault.to_string()))?;
    Ok(meshkore_wire::hub::ApiKey::from_entropy(entropy))
}
