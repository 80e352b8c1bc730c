use http::Method;
use meshkore_wire::hub::{
    AgentId, Channel, ChannelId, ChannelQueued, CreateChannel, CreateInvite, Done, Invite, InviteNonce, Joined,
    SendToChannel,
};

use super::Account;
use crate::Error;

/// Channels and their invites.
impl Account {
    /// Makes a channel whose first member is this agent.
    pub async fn create_channel(&self, channel: &CreateChannel) -> Result<Channel, Error> {
        self.call(Method::POST, &["channels"], |request| request.body(channel)).await
    }

    /// A channel that this agent is in.
    pub async fn channel(&self, id: &ChannelId) -> Result<Channel, Error> {
        self.call(Method::GET, &["channels", id.as_str()], |request| Ok(request)).await
    }

    /// Stores a copy for every other member.
    pub async fn send_to_channel(&self, id: &ChannelId, message: &SendToChannel) -> Result<ChannelQueued, Error> {
        self.call(Method::POST, &["channels", id.as_str(), "send"], |request| request.body(message)).await
    }

    /// Removes this agent from a channel, or anyone from one that it created.
    pub async fn remove_member(&self, id: &ChannelId, member: &AgentId) -> Result<(), Error> {
        let path = ["channels", id.as_str(), "members", member.as_str()];
        self.call::<Done>(Method::DELETE, &path, |request| Ok(request)).await.map(drop)
    }

    /// Makes an invite to a channel that this agent created.
    pub async fn create_invite(&self, invite: &CreateInvite) -> Result<Invite, Error> {
        self.call(Method::POST, &["invites"], |request| request.body(invite)).await
    }

    /// Joins the channel of an invite.
    pub async fn accept_invite(&self, invite: &InviteNonce) -> Result<Joined, Error> {
        let joined = self.call(Method::POST, &["invites", invite.expose(), "join"], |request| Ok(request)).await;
        joined.map_err(|error| error.without(Some(invite.expose())))
    }

    /// Ends an invite that this agent made.
    pub async fn revoke_invite(&self, invite: &InviteNonce) -> Result<(), Error> {
        let done = self.call::<Done>(Method::DELETE, &["invites", invite.expose()], |request| Ok(request)).await;
        done.map(drop).map_err(|error| error.without(Some(invite.expose())))
    }
}
