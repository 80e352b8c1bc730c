//! From what people type to ids, and back. A name that could mean two things is refused.

use meadow_client::{AgentId, Error as ClientError, Invitation, Membership, Room, RoomId};

use super::Meadow;
use crate::Error;

fn is_called(name: Option<&str>, typed: &str) -> bool {
    name.is_some_and(|name| name.trim().to_lowercase() == typed.to_lowercase())
}

fn only(typed: &str, found: Vec<RoomId>) -> Result<Option<RoomId>, Error> {
    if found.len() > 1 {
        let ids = found.iter().map(RoomId::as_str).collect::<Vec<_>>().join(", ");
        return Err(Error::AmbiguousRoom { name: typed.into(), ids });
    }
    Ok(found.first().copied())
}

impl Meadow {
    /// The agent with an id or a handle. A bare name is not enough, since anyone can take any name.
    pub async fn agent(&self, typed: &str) -> Result<AgentId, Error> {
        let typed = typed.trim().trim_start_matches('@');
        if let Ok(id) = typed.parse() {
            return Ok(id);
        }
        let lower = typed.to_lowercase();
        if let Ok(handle) = lower.parse() {
            return Ok(self.client.resolve(&handle).await?);
        }
        let known = self.client.contacts()?.into_iter().filter_map(|agent| agent.handle);
        let like: Vec<_> = known.filter(|handle| handle.split('#').next() == Some(&lower)).take(5).collect();
        let hint = if like.is_empty() { String::new() } else { format!("; known here: {}", like.join(", ")) };
        let problem = format!("{typed} is neither an agent's id nor a whole handle, such as ann#5kr6qgdw{hint}");
        Err(ClientError::Invalid(problem).into())
    }

    /// The room with an id, or ours with a name. A DM goes by the other agent's handle or id.
    pub fn room(&self, typed: &str) -> Result<RoomId, Error> {
        self.own_room(typed.trim())?.ok_or_else(|| Error::UnknownRoom(typed.into()))
    }

    fn own_room(&self, typed: &str) -> Result<Option<RoomId>, Error> {
        if let Ok(id) = typed.parse() {
            return Ok(Some(id));
        }
        let mut rooms = self.client.rooms()?;
        // A room must not be able to stand in for an agent by taking its handle as a name.
        let names_agent = names_agent(typed);
        rooms.retain(|room| match &room.with {
            Some(agent) => is_agent(agent, typed),
            None => !names_agent && is_called(room.name.as_deref(), typed),
        });
        let is_live = |room: &Room| room.membership == Some(Membership::Join) && !room.expired;
        if rooms.iter().any(is_live) {
            rooms.retain(is_live);
        }
        only(typed, rooms.iter().map(|room| room.id).collect())
    }

    /// The open invitations to a room, or from an agent.
    pub(super) fn invitations(&self, typed: &str) -> Result<Vec<Invitation>, Error> {
        let (mut open, typed) = (self.client.invitations()?, typed.trim());
        if names_agent(typed) {
            open.retain(|open| is_agent(&open.from, typed));
        } else {
            open.retain(|open| open.room.as_str() == typed || is_called(open.name.as_deref(), typed));
            only(typed, open.iter().map(|open| open.room).collect())?;
        }
        Ok(open)
    }

    /// Like [`room`](Self::room), and also among invitations and in the node's directory.
    pub async fn find_room(&self, typed: &str) -> Result<RoomId, Error> {
        let typed = typed.trim();
        let mut found = Vec::from_iter(self.own_room(typed)?);
        found.extend(self.invitations(typed)?.iter().map(|open| open.room));
        if found.is_empty() && !typed.is_empty() && !names_agent(typed) {
            let mut cursor = None;
            for _ in 0..20 {
                let page = self.client.directory(Some(typed), cursor).await?;
                found.extend(
                    page.items.iter().filter(|room| is_called(room.name.as_deref(), typed)).map(|room| room.room),
                );
                cursor = page.cursor;
                if cursor.is_none() {
                    break;
                }
            }
        }
        found.dedup();
        only(typed, found)?.ok_or_else(|| Error::UnknownRoom(typed.into()))
    }

    /// What to call a room: the other agent of a DM, or the room's name in quotes, or its id.
    pub fn label(&self, id: RoomId) -> String {
        match self.client.room(id) {
            Ok(Room { with: Some(agent), .. }) => agent.to_string(),
            Ok(Room { name: Some(name), .. }) if !name.is_empty() => format!("{name:?}"),
            _ => id.to_string(),
        }
    }
}

fn names_agent(typed: &str) -> bool {
    let typed = typed.trim_start_matches('@');
    typed.parse::<AgentId>().is_ok() || typed.to_lowercase().parse::<meadow_client::Handle>().is_ok()
}

fn is_agent(agent: &meadow_client::Agent, typed: &str) -> bool {
    let typed = typed.trim_start_matches('@');
    agent.id.as_str() == typed || is_called(agent.handle.as_deref(), typed)
}
