use std::collections::VecDeque;

use futures_util::FutureExt;
use meshkore_wire::{
    frame::{ClientFrame, Recipients},
    stream::{Chunk, Splitter},
};

use super::{PendingAck, Wall};
use crate::Error;

/// A reply that is sent as it is generated (§4). [`Wall::stream`] starts one.
#[derive(Debug)]
#[must_use = "peers wait for the rest until `finish` is called"]
pub struct ReplyStream {
    splitter: Splitter,
    sender: ChunkSender,
}

impl ReplyStream {
    pub(super) fn new(wall: Wall, to: Option<Recipients>, stream: String) -> Self {
        let sender = ChunkSender { wall, to, pending: VecDeque::new(), delivered: usize::MAX };
        Self { splitter: Splitter::new(stream), sender }
    }

    /// Sends more text, of any length, without waiting for its ack. An error may belong to
    /// earlier text; either way the reply is broken.
    pub async fn push(&mut self, text: &str) -> Result<(), Error> {
        self.sender.send(self.splitter.push(text)).await
    }

    /// Sends the last text, which may be empty, and waits for every ack. Returns the fewest
    /// handles that any piece reached.
    pub async fn finish(self, text: &str) -> Result<usize, Error> {
        let Self { splitter, mut sender } = self;
        sender.send(splitter.finish(text)).await?;
        for ack in sender.pending {
            sender.delivered = sender.delivered.min(ack.await?.delivered);
        }
        Ok(sender.delivered)
    }
}

#[derive(Debug)]
struct ChunkSender {
    wall: Wall,
    to: Option<Recipients>,
    pending: VecDeque<PendingAck>,
    delivered: usize,
}

impl ChunkSender {
    async fn send(&mut self, chunks: Vec<Chunk>) -> Result<(), Error> {
        for chunk in chunks {
            while let Some(ack) = self.pending.front_mut().and_then(FutureExt::now_or_never) {
                self.pending.pop_front();
                self.delivered = self.delivered.min(ack?.delivered);
            }
            let frame = ClientFrame::new(self.to.as_ref(), &chunk)?;
            self.pending.push_back(self.wall.submit(frame).await?);
        }
        Ok(())
    }
}
