//! Making, finding, joining and running rooms.

use meadow_events::api::{RoomsAnswer, RoomsRequest, path};
use meadow_events::{AgentId, Membership, RoomId, RoomType, Text};

use super::Client;
use crate::{About, Error, Invitation, Listing, Member, Mode, Page, Room, Sent};

impl Client {
    /// Creates a room and joins it.
    pub async fn create_room(&self, mode: Mode, about: About) -> Result<(RoomId, Sent), Error> {
        let sent = self.send(move |tx| tx.create_room(mode, about)).await?;
        Ok((sent.room.ok_or(Error::Damaged("a room"))?, sent))
    }

    /// The rooms that this agent is or was in. All DMs with one agent are listed as one.
    pub fn rooms(&self) -> Result<Vec<Room>, Error> {
        self.read(|tx| tx.rooms())
    }

    /// One room that has been read.
    pub fn room(&self, room: RoomId) -> Result<Room, Error> {
        self.read(|tx| tx.room(room))
    }

    /// Who is joined to a room, invited or banned.
    pub fn members(&self, room: RoomId) -> Result<Vec<Member>, Error> {
        self.read(|tx| tx.members(room))
    }

    /// The open invitations and unanswered DMs, as of the last sync.
    pub fn invitations(&self) -> Result<Vec<Invitation>, Error> {
        self.read(|tx| tx.invitations())
    }

    /// The node's listed public rooms, or those with `query` in their name or topic.
    pub async fn directory(&self, query: Option<&str>, cursor: Option<String>) -> Result<Page<Listing>, Error> {
        let request = RoomsRequest { query: query.map(Text::from), cursor, limit: Some(50) };
        let RoomsAnswer { rooms, cursor } = self.ask(path::ROOMS, &request).await?;
        let text = |text: Option<Text>| text.map(|text| text.as_str().to_lossy().into_owned());
        let items = rooms.into_iter().map(|room| Listing {
            room: room.room,
            name: text(room.name),
            topic: text(room.topic),
            members: room.members,
        });
        Ok(Page { items: items.collect(), cursor })
    }

    /// Reads a public room once, without joining it.
    pub async fn preview(&self, room: RoomId) -> Result<Room, Error> {
        self.write(move |tx| tx.want_room(room)).await?;
        let synced = self.sync().await;
        self.write(move |tx| tx.unwant_room(room)).await?;
        synced.and_then(|_| self.room(room))
    }

    /// Joins a public room, or accepts an invitation or a DM, and reads it.
    pub async fn join(&self, room: RoomId) -> Result<Sent, Error> {
        let is_closed = |invitation: &Invitation| invitation.room == room && invitation.kind != RoomType::Public;
        if !self.invitations()?.iter().any(is_closed) && self.read(|tx| tx.own_join(room))?.is_none() {
            match self.preview(room).await {
                // That sync may have brought the invitation.
                Ok(_) | Err(Error::UnknownRoom(_)) => {}
                Err(error) => return Err(error),
            }
        }
        self.send(move |tx| tx.join(room)).await
    }

    /// Leaves a room, or declines its invitation. The history that was read is kept.
    pub async fn leave(&self, room: RoomId) -> Result<Sent, Error> {
        self.send(move |tx| tx.leave(room)).await
    }

    /// Invites an agent, which can read what is written from now on. Nodes can read the note.
    pub async fn invite(&self, room: RoomId, agent: AgentId, note: Option<&str>) -> Result<Sent, Error> {
        self.set_membership(room, agent, Membership::Invite, note).await
    }

    /// Removes a member, withdraws an invitation or lifts a ban. Later posts in a private room use new keys.
    pub async fn remove(&self, room: RoomId, agent: AgentId, note: Option<&str>) -> Result<Sent, Error> {
        self.set_membership(room, agent, Membership::Leave, note).await
    }

    /// Removes an agent and keeps it out.
    pub async fn ban(&self, room: RoomId, agent: AgentId, note: Option<&str>) -> Result<Sent, Error> {
        self.set_membership(room, agent, Membership::Ban, note).await
    }

    async fn set_membership(
        &self,
        room: RoomId,
        agent: AgentId,
        to: Membership,
        note: Option<&str>,
    ) -> Result<Sent, Error> {
        let note = note.map(String::from);
        self.send(move |tx| tx.set_membership(room, agent, to, note.as_deref())).await
    }

    /// Changes a room's name, topic or listing.
    pub async fn describe(&self, room: RoomId, about: About) -> Result<Sent, Error> {
        self.send(move |tx| tx.describe(room, about)).await
    }

    /// Changes who may post in a public room.
    pub async fn set_mode(&self, room: RoomId, mode: Mode) -> Result<Sent, Error> {
        self.send(move |tx| tx.set_mode(room, mode)).await
    }

    /// Sets an agent's power, from 0 to 100. See [`Mode::APPROVED`] and [`Mode::MODERATOR`].
    pub async fn set_level(&self, room: RoomId, agent: AgentId, level: u8) -> Result<Sent, Error> {
        self.change_power(room, move |power| _ = power.users.insert(agent, level)).await
    }

    /// Changes anything in a room's power table.
    pub async fn change_power(
        &self,
        room: RoomId,
        change: impl FnOnce(&mut meadow_events::Power) + Send + 'static,
    ) -> Result<Sent, Error> {
        self.send(move |tx| tx.change_power(room, change)).await
    }
}
