//! Many relays as one. PostgreSQL says which relays are alive and where each live cluster is at home; NATS carries
//! what they tell each other. Nothing here knows what a Wall is.

mod nats;
mod pipe;
mod settings;
mod switchboard;

use std::sync::Arc;
use std::time::Duration;

use hedgerow_store::Lease;
use meshkore_wire::{ApiError, ErrorCode};
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

pub(crate) use self::pipe::Pipe;
pub use self::settings::{DatabaseUrl, FleetSettings, NatsUrl};
use self::switchboard::{Order, Switchboard};
use crate::store::Store;
use crate::{Error, random};

const RETRY_LEASE: Duration = Duration::from_millis(250);

/// One run of one relay. It is also the key of its lease.
pub(crate) type RelayId = u64;

/// What another relay starts.
pub(crate) enum Call {
    /// It opened a pipe, with this greeting.
    Pipe(Vec<u8>, Pipe),
    /// There is news for this agent's socket.
    Wake(u64),
}

#[derive(Clone)]
pub(crate) struct Fleet {
    pub(crate) me: RelayId,
    orders: mpsc::UnboundedSender<Order>,
    calls: mpsc::UnboundedSender<Call>,
    leased: watch::Receiver<bool>,
    /// Whether NATS has been away for so long that the other relays have given up on this one.
    cut_off: watch::Sender<bool>,
    nats_is_up: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Fleet {
    /// Joins the others. The relay stays one of them for as long as `tasks` run.
    pub(crate) async fn join(
        url: &NatsUrl,
        store: &Store,
        tasks: &mut JoinSet<()>,
    ) -> Result<(Self, mpsc::UnboundedReceiver<Call>), Error> {
        let me = store.relay();
        // Two deployments may share a NATS.
        let transport = nats::connect(url, &hex::encode(&store.secret("fleet").await?[..16]), me).await?;
        let (is_leased, leased) = watch::channel(true);
        tasks.spawn(keep_lease(store.lease().await?, store.clone(), is_leased));
        let ((orders, taken), (calls, called)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let fleet =
            Self { me, orders, calls, leased, cut_off: watch::Sender::new(false), nats_is_up: transport.is_up() };
        tasks.spawn(Switchboard::new(fleet.clone(), transport).run(taken));
        Ok((fleet, called))
    }

    pub(crate) fn require_health(&self) -> Result<(), ApiError> {
        let missing = [(*self.leased.borrow(), "PostgreSQL"), ((self.nats_is_up)(), "NATS")]
            .into_iter()
            .find(|(is_up, _)| !is_up);
        missing.map_or(Ok(()), |(_, name)| {
            Err(ApiError::new(ErrorCode::Unavailable, format!("the relay cannot reach {name}")))
        })
    }

    /// Ready once other relays may take this one for dead.
    pub(crate) async fn lease_lost(&self) {
        let _ = self.leased.clone().wait_for(|leased| !leased).await;
    }

    /// Ready once no other relay can reach this one.
    pub(crate) async fn is_cut_off(&self) {
        let _ = self.cut_off.subscribe().wait_for(|&cut_off| cut_off).await;
    }

    /// Opens a pipe to a relay, which may be this one. If it cannot be reached, the pipe breaks.
    pub(crate) fn open(&self, to: RelayId, greeting: Vec<u8>) -> Result<Pipe, ApiError> {
        if to == self.me {
            let (near, far) = Pipe::pair();
            let _ = self.calls.send(Call::Pipe(greeting, far));
            return Ok(near);
        }
        let id = random::number()?;
        let (pipe, inlet) = Pipe::through(self.orders.clone(), to, id);
        let _ = self.orders.send(Order::Open { to, id, greeting, inlet });
        Ok(pipe)
    }

    /// It may be lost.
    pub(crate) fn wake(&self, to: RelayId, agent: u64) {
        let _ = self.orders.send(Order::Wake { to, agent });
    }

    /// Waits until what has been sent so far has left this process, or NATS has had its chance.
    pub(crate) async fn flush(&self) {
        let (done, flushed) = tokio::sync::oneshot::channel();
        let _ = self.orders.send(Order::Flush(done));
        let _ = flushed.await;
    }
}

async fn keep_lease(mut lease: Lease, store: Store, is_leased: watch::Sender<bool>) {
    loop {
        let why = lease.await;
        tracing::error!("this relay's lease has ended: {why}");
        is_leased.send_replace(false);
        lease = loop {
            tokio::time::sleep(RETRY_LEASE).await;
            if let Ok(lease) = store.lease().await {
                break lease;
            }
        };
        is_leased.send_replace(true);
    }
}
