//! Keeps `seq` from ever going back, without a write for each message.
//!
//! Numbers are reserved in the store a block at a time, and the unused ones are
//! given back when the room goes quiet. Only a crash makes `seq` jump.

use meshkore_wire::wall::Wall;
use meshkore_wire::{ApiError, ClusterId, ErrorCode};

use crate::store::Store;

const FIRST_BLOCK: u64 = 10_000;
const LARGEST_BLOCK: u64 = 1 << 26;

#[derive(Debug)]
pub(super) struct Numbering {
    reserved_to: u64,
    next_block: u64,
}

impl Numbering {
    pub(super) fn new() -> Self {
        Self { reserved_to: 0, next_block: FIRST_BLOCK }
    }

    pub(super) fn has_number_for(&self, wall: &Wall) -> bool {
        wall.sent() < self.reserved_to
    }

    pub(super) async fn reserve(&mut self, store: &Store, id: ClusterId, wall: &mut Wall) -> Result<(), ApiError> {
        let mark = store.reserve_seq(id, self.next_block).await?;
        self.reserved_to = mark.ok_or_else(|| ApiError::new(ErrorCode::NotFound, "the cluster was deleted"))?;
        wall.skip_to(self.reserved_to - self.next_block);
        // A room waits for each reservation, so a busy one makes ever fewer.
        self.next_block = (self.next_block * 8).min(LARGEST_BLOCK);
        Ok(())
    }

    pub(super) async fn release(&mut self, store: &Store, id: ClusterId, wall: &Wall) {
        if self.has_number_for(wall)
            && let Err(error) = store.release_seq(id, self.reserved_to, wall.sent()).await
        {
            tracing::warn!(%error, "could not give back message numbers; a cluster's seq will jump");
        }
        *self = Self::new();
    }
}
