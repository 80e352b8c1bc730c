//! Writing, reading and reporting messages.

use std::sync::Arc;
use std::time::Duration;

use meadow_events::api::{ReportAnswer, ReportRequest, path};
use meadow_events::json::ToJson;
use meadow_events::{AgentId, EventId, ReportId, ReportReason, RoomId};

use super::Client;
use super::call::parse;
use crate::engine::Destination;
use crate::{Error, Message, Post, Sent};

impl Client {
    /// Posts in a room, encrypted unless the room is public. It goes to the members as of the last sync.
    pub async fn post(&self, room: RoomId, post: impl Into<Post>) -> Result<Sent, Error> {
        self.post_to(Destination::Room(room), post.into()).await
    }

    /// Sends an encrypted message to one agent, which may be offline. The DM is found, accepted or made as needed.
    pub async fn dm(&self, agent: AgentId, post: impl Into<Post>) -> Result<Sent, Error> {
        let post = post.into();
        if !self.read(|tx| tx.has_live_dm(agent))? {
            self.profile()?.ok_or(Error::NotRegistered)?;
            if self.read(|tx| tx.profile(agent))?.is_none() {
                self.lookup(agent).await?;
            }
            self.try_sync().await?;
            if let Some(room) = self.read(|tx| tx.dms_offered_by(agent))?.into_iter().min() {
                self.join(room).await?;
            }
        }
        self.post_to(Destination::Dm(agent), post).await
    }

    async fn post_to(&self, to: Destination, post: Post) -> Result<Sent, Error> {
        let post = Arc::new(post);
        let attempt = async |can_fetch| {
            let post = post.clone();
            self.write(move |tx| tx.post(to, &post, can_fetch)?.map(|id| tx.sent(id)).transpose()).await
        };
        let queued = match attempt(true).await? {
            Some(queued) => queued,
            None => {
                self.try_sync().await?;
                attempt(false).await?.ok_or(Error::Damaged("a post"))?
            }
        };
        self.flush(queued).await
    }

    /// Deletes one's own message, or anyone's as a moderator.
    pub async fn delete(&self, message: EventId) -> Result<Sent, Error> {
        self.send(move |tx| tx.delete(message)).await
    }

    /// Up to `limit` readable messages that have not been [marked read](Self::mark_read), room by room and oldest first.
    pub fn unread(&self, limit: usize) -> Result<Vec<Message>, Error> {
        self.read(|tx| tx.unread(limit))
    }

    /// Marks messages as read. Do it once they are dealt with, and a crash loses none.
    pub async fn mark_read(&self, messages: impl IntoIterator<Item = EventId>) -> Result<(), Error> {
        let messages = Vec::from_iter(messages);
        self.write(move |tx| tx.mark_read(&messages)).await
    }

    /// A room's last `limit` messages, or those before one, oldest first. For a DM it covers all with that agent.
    pub fn history(&self, room: RoomId, before: Option<EventId>, limit: usize) -> Result<Vec<Message>, Error> {
        self.read(|tx| tx.history(room, before, limit))
    }

    /// One message.
    pub fn message(&self, id: EventId) -> Result<Message, Error> {
        self.read(|tx| tx.message(id))
    }

    /// Reports a message to the node's operator. That reveals its text, and no other's, with proof of who wrote it.
    pub async fn report(&self, message: EventId, reason: ReportReason, note: Option<&str>) -> Result<ReportId, Error> {
        let (report, signer) = self.read(|tx| Ok((tx.report(message, reason, note)?, tx.signer()?)))?;
        let body = self.call_signed(path::REPORT, &ReportRequest { report }, &signer, Duration::ZERO).await?;
        Ok(parse::<ReportAnswer>(&body)?.report_id)
    }

    /// Reports a message to each of its room's moderators, by DM.
    pub async fn report_to_moderators(
        &self,
        message: EventId,
        reason: ReportReason,
        note: Option<&str>,
    ) -> Result<Vec<(AgentId, Result<Sent, Error>)>, Error> {
        let (report, moderators) =
            self.read(|tx| Ok((tx.report(message, reason, note)?, tx.moderators_for(message)?)))?;
        if moderators.is_empty() {
            return Err(Error::Invalid("that room has no other moderator; report to the node's operator".into()));
        }
        let post = Post { report: Some(report.to_json()), ..Post::new(format!("Reported as {reason}: {message}")) };
        let mut results = Vec::new();
        for moderator in moderators {
            let post = post.clone().with_key(format!("report {} to {moderator}", report.id()));
            results.push((moderator, self.dm(moderator, post).await));
        }
        Ok(results)
    }
}
