//! The sending half of a conversation.

use std::collections::BTreeMap;
use std::time::Duration;

use meshkore_client::{Error as ClientError, PendingAck, Wall};
use meshkore_wire::{Did, Handle};
use tokio::time::{sleep, timeout};

use crate::pins::Pins;
use crate::{Error, Outgoing, Standing};

/// Keeps a retry from spinning while the roster still lists a peer who has gone.
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// Speaks on a joined Wall. Clones share the socket.
///
/// A direct message pins the key that its recipient has proved. From then on, one for that handle goes to that key or
/// to nobody.
#[derive(Debug, Clone)]
pub struct Voice {
    pub(crate) wall: Wall,
    pub(crate) pins: Pins,
}

impl Voice {
    /// The other visible handles, in order.
    pub fn roster(&self) -> Vec<(Handle, Standing)> {
        let with_standing = |handle: Handle| {
            let standing = self.standing(&handle, self.wall.proved(&handle).as_ref());
            (handle, standing)
        };
        self.wall.roster().into_iter().map(with_standing).collect()
    }

    /// What to think of a handle that has `proved` this key, or none.
    pub fn standing(&self, handle: &Handle, proved: Option<&Did>) -> Standing {
        self.pins.standing(handle, proved)
    }

    /// Queues a message. Many can be on their way at once, and they keep their order.
    pub async fn submit(&self, message: &Outgoing) -> Delivery {
        let queue = async {
            let keys = self.keys_for(&message.to)?;
            let frames = message.frames.iter().map(|frame| frame.clone().only_for(&keys));
            let mut acks = Vec::with_capacity(message.frames.len());
            for frame in frames.collect::<Result<Vec<_>, _>>()? {
                acks.push(self.wall.submit(frame).await?);
            }
            Ok(acks)
        };
        Delivery { wall: self.wall.clone(), to: message.to.clone(), acks: queue.await }
    }

    /// Sends a message and returns its [`Delivery::outcome`].
    ///
    /// With `patience`, it first waits up to that long for all recipients to be there, and
    /// tries again if the message is known to have reached no visible peer.
    pub async fn deliver(&self, message: &Outgoing, patience: Option<Duration>) -> Result<usize, Error> {
        let Some(patience) = patience else {
            return self.submit(message).await.outcome().await;
        };
        let started = tokio::time::Instant::now();
        loop {
            match timeout(patience.saturating_sub(started.elapsed()), self.wall.wait_for(&message.to)).await {
                Ok(present) => present?,
                Err(_) => return Err(Error::Undelivered(absent(&self.wall, &message.to))),
            }
            match self.submit(message).await.outcome().await {
                // Part of a stream may have arrived, so only a single frame is safe to repeat.
                Err(Error::Undelivered(_) | Error::Client(ClientError::Offline))
                    if message.frames.len() == 1 && started.elapsed() < patience =>
                {
                    sleep(RETRY_PAUSE).await;
                }
                outcome => return outcome,
            }
        }
    }

    /// Sends what is queued and closes the socket. What was heard can still be read.
    pub async fn leave(&self) {
        self.wall.leave().await;
    }

    /// The keys that the relay must hold the recipients to, since the roster may change while the message travels.
    fn keys_for(&self, to: &[Handle]) -> Result<BTreeMap<Handle, Did>, Error> {
        let proved: BTreeMap<_, _> = to.iter().filter_map(|handle| Some((handle, self.wall.proved(handle)?))).collect();
        let is_settled = |handle| self.pins.get(handle).is_some_and(|pinned| proved.get(handle) == Some(&pinned));
        if !to.iter().all(is_settled) {
            self.pins.reload()?;
            self.pins.pin(proved.iter().map(|(&handle, did)| (handle, did)), true)?;
        }
        let is_doubtful = |handle: &&Handle| {
            // A relay that takes no proofs would not hold an absent handle to its key either.
            self.standing(handle, proved.get(handle)) == Standing::NotThePinnedKey
                && (self.wall.is_here(handle) || self.wall.is_unverified())
        };
        match to.iter().find(is_doubtful) {
            Some(handle) => Err(Error::NotThePinnedKey(handle.clone())),
            None => Ok(to.iter().filter_map(|handle| Some((handle.clone(), self.pins.get(handle)?))).collect()),
        }
    }
}

/// A message on its way.
#[derive(Debug)]
#[must_use = "only the outcome tells whether the message arrived"]
pub struct Delivery {
    wall: Wall,
    to: Vec<Handle>,
    acks: Result<Vec<PendingAck>, Error>,
}

impl Delivery {
    /// How many visible handles got the whole message. A direct message that missed any of its
    /// recipients is an error.
    pub async fn outcome(self) -> Result<usize, Error> {
        let mut delivered = usize::MAX;
        for ack in self.acks? {
            delivered = delivered.min(ack.await?.delivered);
        }
        let wanted = self.to.len();
        match delivered {
            _ if delivered >= wanted => Ok(delivered),
            0 => Err(Error::Undelivered(self.to)),
            _ => Err(Error::PartlyDelivered { delivered, wanted, absent: absent(&self.wall, &self.to) }),
        }
    }
}

fn absent(wall: &Wall, wanted: &[Handle]) -> Vec<Handle> {
    wanted.iter().filter(|handle| !wall.is_here(handle)).cloned().collect()
}
