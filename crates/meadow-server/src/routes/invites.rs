use meadow_events::api::Invite;
use meadow_events::json::Raw;
use meadow_events::{AgentId, InvitePolicy, Slot};

use super::page::ID_BYTES;
use crate::Error;
use crate::store::history::EventList;
use crate::store::{Seat, View};

const FRAME_BYTES: usize = 200;

/// The open invitations that the caller's profile lets through, and their size.
///
/// Those past `most_bytes` show once others are accepted, declined or blocked.
pub(super) fn open(
    view: &View<'_>,
    caller: AgentId,
    seats: &[Seat],
    most_bytes: usize,
) -> Result<(Vec<Invite<Raw>>, usize), Error> {
    let (mut invites, mut bytes) = (Vec::new(), 0);
    if seats.iter().all(Seat::is_joined) {
        return Ok((invites, bytes));
    }
    let (profile, tables) = (view.profile(caller)?, view.tables());
    for (room, from) in seats.iter().filter_map(|seat| Some((seat.room, seat.inviter?))) {
        let is_shown = match profile.as_ref().map(|profile| (profile.blocked.contains(&from), profile.invites)) {
            None | Some((false, InvitePolicy::Open)) => true,
            Some((true, _) | (_, InvitePolicy::Closed)) => false,
            Some((false, InvitePolicy::SharedRooms)) => {
                view.seats(from)?.iter().any(|theirs| theirs.is_joined() && Seat::joins(seats, theirs.room))
            }
        };
        if !is_shown {
            continue;
        }
        let status = view.room(room)?;
        let Some(held) = status.held() else { continue };
        let (current, mut state) = (held.room.state(&tables), EventList::default());
        for slot in [Slot::Create, Slot::Meta, Slot::Power, Slot::Member(caller), Slot::Binding(caller)] {
            current.get(slot)?.map_or(Ok(()), |id| state.push_id(view.sql, id))?;
        }
        let (heads, state) = (Vec::from_iter(held.room.heads()), state.finish()?);
        let cost = FRAME_BYTES + ID_BYTES * heads.len() + state.as_str().len();
        if bytes + cost > most_bytes && !invites.is_empty() {
            break;
        }
        bytes += cost;
        invites.push(Invite { room, r#type: held.room.room_type(), from, members: held.room.members(), heads, state });
    }
    Ok((invites, bytes))
}
