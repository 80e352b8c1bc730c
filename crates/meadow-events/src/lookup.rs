use std::error::Error;
use std::sync::Arc;

use crate::{AgentId, Event, EventId, Link, RoomId, Stored};

/// Where the rules read what was admitted before. It is asked often for the same few things, so cache them.
pub trait Lookup {
    /// An event stored in `room`, rejected ones included.
    fn event(&self, room: RoomId, id: EventId) -> Result<Option<Arc<Stored>>, LookupError>;

    /// A [page](crate::Change::page) of the room's states.
    fn page(&self, room: RoomId, number: u32) -> Result<Option<Arc<[u8]>>, LookupError>;

    /// The accepted `msg.delete` events of `room` that name `target`, in the order they were stored.
    fn deletions(&self, room: RoomId, target: EventId) -> Result<Vec<EventId>, LookupError>;

    /// The place of an accepted agent event in its chain.
    fn link(&self, id: EventId) -> Result<Option<Arc<Link>>, LookupError>;

    /// An accepted agent event.
    fn agent_event(&self, id: EventId) -> Result<Option<Arc<Event>>, LookupError>;

    /// The link of the agent's head, if it has a chain.
    fn head(&self, agent: AgentId) -> Result<Option<Arc<Link>>, LookupError>;
}

/// The store could not answer. It says nothing about the event that was being judged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LookupError {
    /// The store failed.
    #[error("{0}")]
    Store(Box<dyn Error + Send + Sync>),
    /// Something that was stored is missing or has changed.
    #[error("the store has lost or damaged {0}")]
    Damaged(&'static str),
}

impl LookupError {
    /// Wraps the store's own error.
    pub fn store(cause: impl Error + Send + Sync + 'static) -> Self {
        Self::Store(Box::new(cause))
    }
}
