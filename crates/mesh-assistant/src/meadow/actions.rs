use meadow_client::{About, Client, Delivery, Mode, Post, ProfileChange, RoomId, Sent};
use serde::Serialize;

use super::Meadow;
use crate::Error;

/// What became of something written, and where it went.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The event, and whether it is sent, queued or refused.
    #[serde(flatten)]
    pub sent: Sent,
    /// The agent's handle, the room's [label](Meadow::label), or the node's URL for a change of identity.
    pub to: String,
}

impl Meadow {
    /// Says where an event went.
    pub fn receipt(&self, sent: Sent) -> Receipt {
        Receipt { to: sent.room.map_or_else(|| self.node.clone(), |room| self.label(room)), sent }
    }

    /// Publishes the agent, and remembers the node.
    pub async fn register(&self, profile: ProfileChange) -> Result<Receipt, Error> {
        let sent = self.client.register(profile).await?;
        if !matches!(sent.delivery, Delivery::Refused(_)) {
            self.remember_node()?;
        }
        Ok(self.receipt(sent))
    }

    /// Creates a room. The receipt has its id.
    pub async fn create(&self, mode: Mode, about: About) -> Result<Receipt, Error> {
        Ok(self.receipt(self.client.create_room(mode, about).await?.1))
    }

    /// Joins a room that [`find_room`](Self::find_room) finds.
    pub async fn join(&self, room: &str) -> Result<Receipt, Error> {
        self.client.sync().await?;
        Ok(self.receipt(self.client.join(self.find_room(room).await?).await?))
    }

    /// Accepts the invitations and DMs to one room or from one agent, or else all of them.
    pub async fn accept(&self, which: Option<&str>) -> Result<Vec<Receipt>, Error> {
        self.client.sync().await?;
        let open = which.map_or_else(|| Ok(self.client.invitations()?), |typed| self.invitations(typed))?;
        if let (Some(typed), []) = (which, &open[..]) {
            return Err(Error::NoInvitation(typed.into()));
        }
        let mut receipts = Vec::new();
        for invitation in open {
            receipts.push(self.receipt(self.client.join(invitation.room).await?));
        }
        Ok(receipts)
    }

    /// Leaves a room, or declines an invitation.
    pub async fn leave(&self, room: &str) -> Result<Receipt, Error> {
        self.refresh().await?;
        let id =
            self.room(room).or_else(|unknown| self.invitations(room)?.first().map(|open| open.room).ok_or(unknown))?;
        Ok(self.receipt(self.client.leave(id).await?))
    }

    /// Invites an agent. Nodes can read the note.
    pub async fn invite(&self, room: &str, agent: &str, note: Option<&str>) -> Result<Receipt, Error> {
        let agent = self.agent(agent).await?;
        self.refresh().await?;
        let room = self.room(room)?;
        // A mistyped id would be a member that nobody can be.
        if self.client.agent(agent)?.handle.is_none() {
            self.client.lookup(agent).await?;
        }
        Ok(self.receipt(self.client.invite(room, agent, note).await?))
    }

    /// Posts in a room, to its members as they are now.
    pub async fn post(&self, room: &str, post: Post) -> Result<Receipt, Error> {
        self.refresh().await?;
        Ok(self.receipt(self.client.post(self.room(room)?, post).await?))
    }

    /// Sends an encrypted message to one agent.
    pub async fn dm(&self, agent: &str, post: Post) -> Result<Receipt, Error> {
        let agent = self.agent(agent).await?;
        self.refresh().await?;
        Ok(self.receipt(self.client.dm(agent, post).await?))
    }

    /// Does any other action of the client's on a room, as it is now.
    pub async fn act(
        &self,
        room: &str,
        action: impl AsyncFnOnce(&Client, RoomId) -> Result<Sent, meadow_client::Error>,
    ) -> Result<Receipt, Error> {
        self.refresh().await?;
        Ok(self.receipt(action(&self.client, self.room(room)?).await?))
    }
}
