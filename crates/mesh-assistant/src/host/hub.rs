//! A served agent on its hub.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use meshkore_agent::Agent;
use meshkore_wire::{ErrorCode, hub::Register};
use tokio::time::{sleep, timeout};

use crate::{Directory, Error, Mailbox};

/// How long the start waits to hear of a mistake, such as an id that is taken.
const PATIENCE_AT_START: Duration = Duration::from_secs(3);

pub(super) async fn check(hub: &Directory, agent: &Agent) -> Result<(), Error> {
    // A registration must not be cut short: its answer has the only copy of the key.
    if timeout(PATIENCE_AT_START, hub.api().health()).await.is_err() {
        return Ok(());
    }
    let list = async { Ok::<_, Error>(enrol(hub, agent).await?.api().update(agent.profile()).await?) };
    match list.await {
        Err(error) if !error.is_transient() => Err(error),
        _ => Ok(()),
    }
}

pub(super) async fn attend(hub: Directory, agent: Agent, answer: bool) {
    let pauses = ExponentialBuilder::new().with_max_delay(Duration::from_secs(30)).with_jitter().without_max_times();
    for pause in pauses.build() {
        let trouble = match enrol(&hub, &agent).await {
            Ok(mailbox) => tokio::select! {
                refusal = agent.keep_listed(mailbox.api()) => refusal.into(),
                refusal = agent.answer_inbox(mailbox.api()), if answer => refusal.into(),
            },
            Err(error) => error,
        };
        tracing::warn!("not listed on {}, and trying again: {:?}", hub.url, trouble.to_string());
        sleep(pause).await;
    }
}

/// The home is read each time, so a key that was replaced meanwhile is picked up. A hub that has lost
/// the agent gets it anew.
async fn enrol(hub: &Directory, agent: &Agent) -> Result<Mailbox, Error> {
    match hub.mailbox(Some(agent.id())) {
        Ok(mailbox) => match mailbox.api().heartbeat().await {
            Err(refusal) if refusal.code() == Some(ErrorCode::Unauthorized) => {}
            outcome => return Ok(outcome.map(|_| mailbox)?),
        },
        Err(Error::NotRegistered { .. }) => {}
        Err(error) => return Err(error),
    }
    hub.register(&Register::new(agent.id().clone())).await.map_err(|error| match error {
        Error::Client(refusal) if refusal.code() == Some(ErrorCode::Conflict) => Error::IdTaken(agent.id().clone()),
        error => error,
    })
}
