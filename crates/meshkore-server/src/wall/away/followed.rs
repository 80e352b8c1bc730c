//! Makes a home follow each change to its cluster's boards once.
//!
//! A change comes at once from the relay that stored it, unless that one dies first, and later from the store's notices.

use std::collections::HashSet;

use meshkore_wire::frame::BoardEvent;
use meshkore_wire::{BoardId, PostId};

use crate::store::Change;
use crate::wall::host::Request;

pub(super) struct Followed {
    /// The latest notice when the cluster became live.
    start: u64,
    came_once: HashSet<(BoardEvent, BoardId, Option<PostId>)>,
}

impl Followed {
    pub(super) fn after(notice: u64) -> Self {
        Self { start: notice, came_once: HashSet::new() }
    }

    pub(super) fn unless_repeated(&mut self, request: Request) -> Request {
        let Request::Follow(Change::Board(frame, _), notice) = &request else { return request };
        let key = (frame.event, frame.board, frame.post);
        if self.came_once.remove(&key) || notice.is_some_and(|number| number <= self.start) {
            return Request::Nothing;
        }
        self.came_once.insert(key);
        request
    }
}
