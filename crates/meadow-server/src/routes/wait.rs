use std::time::Duration;

use meadow_events::api::{WaitAnswer, WaitRequest};
use meadow_events::json::ToJson;
use meadow_events::{AgentId, Hash, RoomId};
use tokio::time::{Instant, timeout_at};

use super::{Answer, invites};
use crate::store::{Seat, Topic, View};
use crate::{Error, Node};

pub(super) async fn wait(node: &Node, caller: AgentId, request: WaitRequest) -> Answer {
    let (node, followed) = (&node.shared, request.rooms.as_deref().unwrap_or_default());
    let deadline = Instant::now() + Duration::from_millis(request.hold_ms());
    loop {
        // Listening starts before the mark is read, so that no change falls between. If the seats change meanwhile,
        // they are read again.
        let seats = node.store.read(|view| view.seats(caller))?;
        let rooms = seats.iter().filter(|seat| seat.is_joined()).map(|seat| seat.room).chain(followed.iter().copied());
        let waiter =
            node.waiters.listen(rooms.map(Topic::Room).chain([Topic::Seats(caller), Topic::Chain(caller)]).collect());
        let mark = node.store.read(|view| mark(view, caller, followed))?;
        let changed = request.mark.as_ref() != Some(&mark);
        if changed || node.waiters.is_stopping() || timeout_at(deadline, waiter.woken()).await.is_err() {
            return Ok(WaitAnswer { changed, mark }.to_gateway_safe());
        }
    }
}

/// A digest of what a sync could show the caller, and of nothing that it may not read.
fn mark(view: &View<'_>, caller: AgentId, followed: &[RoomId]) -> Result<String, Error> {
    let (seats, mut seen) = (view.seats(caller)?, Vec::new());
    for room in seats.iter().filter(|seat| Seat::is_joined(seat)).map(|seat| seat.room).chain(followed.iter().copied())
    {
        if let Some(held) = view.room(room)?.held().filter(|held| held.is_readable(&seats)) {
            seen.extend_from_slice(room.as_str().as_bytes());
            seen.extend_from_slice(&held.receipt.to_le_bytes());
        }
    }
    for invite in invites::open(view, caller, &seats, meadow_events::api::MAX_ANSWER_BYTES / 4)?.0 {
        seen.extend_from_slice(invite.room.as_str().as_bytes());
        seen.extend_from_slice(invite.from.as_str().as_bytes());
    }
    Ok(Hash::of(seen).to_string())
}
