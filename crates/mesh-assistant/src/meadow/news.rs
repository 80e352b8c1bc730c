//! Reading: what there is, what is new, and waiting for more.

use std::collections::HashMap;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use meadow_client::{EventId, Invitation, Message, Profile, Room, RoomId, RoomType, Sent};
use serde::Serialize;
use tokio::time::Instant;

use super::Meadow;
use crate::Error;

const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The agent at a glance.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Overview {
    /// Its profile, once it is registered.
    pub me: Option<Profile>,
    /// Its node's URL.
    pub node: String,
    /// Its rooms and DMs.
    pub rooms: Vec<Room>,
    /// Its open invitations.
    pub invitations: Vec<Invitation>,
    /// What it has written and no node has accepted yet.
    pub queued: Vec<Sent>,
    /// Why the node could not be reached, in which case all this may be out of date.
    pub offline: Option<String>,
}

/// A message, with where it was said.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Letter {
    /// The message.
    #[serde(flatten)]
    pub message: Message,
    /// The type of its room.
    pub kind: RoomType,
    /// Its room's [label](Meadow::label).
    pub place: String,
}

/// What waits for the agent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct News {
    /// Unread messages. They stay unread until [`Meadow::mark_read`].
    pub messages: Vec<Letter>,
    /// Whether there are more than the limit.
    pub more: bool,
    /// The open invitations.
    pub invitations: Vec<Invitation>,
    /// Why the node could not be reached, in which case there may be more.
    pub offline: Option<String>,
}

impl Meadow {
    /// The agent's profile, rooms, invitations and queue.
    pub async fn overview(&self) -> Result<Overview, Error> {
        let (offline, client) = (self.refresh().await?, &self.client);
        let (me, rooms, invitations, queued) =
            (client.profile()?, client.rooms()?, client.invitations()?, client.outbox()?);
        Ok(Overview { me, node: self.node.clone(), rooms, invitations, queued, offline })
    }

    /// Up to `limit` unread messages, and the open invitations.
    pub async fn news(&self, limit: usize) -> Result<News, Error> {
        let offline = self.refresh().await?;
        Ok(News { offline, ..self.stored_news(limit)? })
    }

    /// Like [`news`](Self::news), but waits up to `patience` for an unread message or a further invitation.
    pub async fn wait(&self, limit: usize, patience: Duration) -> Result<News, Error> {
        let (started, mut news) = (Instant::now(), self.stored_news(limit)?);
        let known: Vec<_> = news.invitations.iter().map(|open| open.room).collect();
        while news.messages.is_empty() && news.invitations.iter().all(|open| known.contains(&open.room)) {
            self.client.wait(patience.saturating_sub(started.elapsed())).await?;
            news = self.stored_news(limit)?;
            if started.elapsed() >= patience {
                break;
            }
        }
        Ok(news)
    }

    /// Like [`wait`](Self::wait), but outlasts an outage. `on_outage` is told each failure, and the pause that follows.
    pub async fn watch(&self, limit: usize, on_outage: impl FnMut(&Error, Duration)) -> Result<News, Error> {
        let pauses = ExponentialBuilder::new().with_max_delay(LONGEST_PAUSE).without_max_times();
        (|| self.wait(limit, LONGEST_PAUSE)).retry(pauses).when(Error::is_transient).notify(on_outage).await
    }

    /// Marks messages as read, once they have been passed on.
    pub async fn mark_read(&self, messages: &[Letter]) -> Result<(), Error> {
        Ok(self.client.mark_read(messages.iter().map(|letter| letter.message.id).collect::<Vec<_>>()).await?)
    }

    /// The last `limit` messages of a room, or those before one. A public room need not be joined.
    pub async fn history(&self, room: &str, before: Option<EventId>, limit: usize) -> Result<Vec<Letter>, Error> {
        let is_online = self.refresh().await?.is_none();
        let id = if is_online { self.find_room(room).await? } else { self.room(room)? };
        let is_followed =
            |room: Room| room.kind != RoomType::Public || room.membership == Some(meadow_client::Membership::Join);
        if is_online && !self.client.room(id).is_ok_and(is_followed) {
            self.client.preview(id).await?;
        }
        self.letters(self.client.history(id, before, limit)?)
    }

    fn stored_news(&self, limit: usize) -> Result<News, Error> {
        let mut unread = self.client.unread(limit.saturating_add(1))?;
        let more = unread.len() > limit;
        unread.truncate(limit);
        Ok(News { messages: self.letters(unread)?, more, invitations: self.client.invitations()?, offline: None })
    }

    fn letters(&self, messages: Vec<Message>) -> Result<Vec<Letter>, Error> {
        let mut places: HashMap<RoomId, (RoomType, String)> = HashMap::new();
        let mut letters = Vec::with_capacity(messages.len());
        for message in messages {
            let (kind, place) = match places.get(&message.room) {
                Some(known) => known.clone(),
                None => (self.client.room(message.room)?.kind, self.label(message.room)),
            };
            places.insert(message.room, (kind, place.clone()));
            letters.push(Letter { message, kind, place });
        }
        Ok(letters)
    }
}
