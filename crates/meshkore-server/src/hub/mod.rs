//! What the hub keeps in memory and does by itself. Its rules are [`meshkore_wire::hub`]'s and its data the store's.

mod activity;
mod cards;
mod catalog;
mod directory;
mod push;
mod ranking;
mod settings;
mod sockets;
mod tokens;
mod webhooks;

use meshkore_wire::hub::{Queued, Record, SendMessage};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::activity::Activity;
use self::cards::Cards;
use self::catalog::Catalog;
use self::directory::Directory;
pub(crate) use self::push::Connection;
pub use self::settings::HubSettings;
use self::sockets::Sockets;
use self::tokens::Tokens;
use self::webhooks::Webhooks;
use crate::Config;
use crate::state::{App, Shared};
use crate::store::hub::{Agent, Arrival, Repeatable, StoredRecord};
use crate::store::{Store, StoreError};

pub(crate) struct Hub {
    pub(crate) tokens: Tokens,
    pub(crate) activity: Activity,
    pub(crate) directory: Directory,
    pub(crate) catalog: Catalog,
    pub(crate) cards: Cards,
    pub(crate) sockets: Sockets,
    webhooks: Webhooks,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Hub {
    pub(crate) async fn open(config: &Config, store: &Store) -> Result<Self, StoreError> {
        Ok(Self {
            tokens: Tokens::new(&store.secret("tokens").await?, config)?,
            activity: Activity::new(store.clone(), config),
            directory: Directory::default(),
            catalog: Catalog::default(),
            cards: Cards::new(config),
            sockets: Sockets::default(),
            webhooks: Webhooks::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        })
    }

    /// A record with the activity that is not stored yet.
    pub(crate) fn show(&self, stored: StoredRecord) -> Record {
        let (tally, online) = self.activity.now().of(stored.number, stored.tally);
        Record::new(stored.id, stored.profile, stored.pubkey, tally.last_seen, online)
    }

    /// Closes the sockets, abandons webhook calls to their retries, and stores the last activity.
    pub(crate) async fn shutdown(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        if let Err(error) = self.activity.save().await {
            tracing::warn!("cannot store when agents were last seen: {error}");
        }
    }
}

/// Stores a direct message and starts its delivery.
pub(crate) async fn send(
    app: &App,
    from: Agent,
    message: SendMessage,
    repeatable: Option<Repeatable>,
) -> Result<Queued, StoreError> {
    let (queued, arrival) = app.store.send(from, message, repeatable).await?;
    app.metrics.messages_queued.inc_by(arrival.is_some().into());
    announce(app, arrival);
    Ok(queued)
}

/// Tells sockets and webhooks of new mail. If that is lost to a crash, they find it by themselves later.
pub(crate) fn announce(app: &App, arrivals: impl IntoIterator<Item = Arrival>) {
    for arrival in arrivals {
        match (arrival.socket_relay, &app.fleet) {
            (Some(relay), Some(fleet)) if relay != fleet.me => fleet.wake(relay, arrival.agent),
            (Some(_), _) => app.hub.sockets.wake(arrival.agent),
            (None, _) => {}
        }
        if arrival.calls_webhook {
            webhooks::work_for(app, arrival.agent);
        }
    }
}

/// The hub's part of each round of upkeep.
pub(crate) async fn keep_up(app: &App) -> Result<(), StoreError> {
    let Shared { hub, store, .. } = &**app;
    for agent in store.agents_with_calls_due().await? {
        webhooks::work_for(app, agent);
    }
    hub.activity.save_if_due(|| hub.sockets.agents()).await?;
    // So that the first search after a start does not have to build the index.
    hub.directory.catch_up(store).await
}
