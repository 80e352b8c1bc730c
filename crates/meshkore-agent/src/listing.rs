//! Staying in a hub's directory.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use meshkore_client::{Account, Error};
use meshkore_wire::ErrorCode;

use crate::Agent;

const BEAT: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(15);

impl Agent {
    /// Keeps the agent online on a hub, with its [profile](Self::profile), through any outage.
    ///
    /// It beats about every 60 s, or three times within the hub's online window if that is shorter.
    /// It returns only when the hub refuses the key.
    pub async fn keep_listed(&self, account: &Account) -> Error {
        let mut period = BEAT;
        let mut first = true;
        loop {
            let beat = || async {
                account.heartbeat().await?;
                account.update(self.profile()).await
            };
            let mut failed = false;
            let outcome = beat
                .retry(retries())
                .when(|error| error.code() != Some(ErrorCode::Unauthorized))
                .notify(|error, _| {
                    if !std::mem::replace(&mut failed, true) {
                        tracing::warn!("the heartbeat failed, and is tried until it works: {:?}", error.to_string());
                    }
                })
                .await;
            if let Err(refusal) = outcome {
                return refusal;
            }
            if std::mem::take(&mut first) || failed {
                tracing::info!("listed on the hub as {}", account.id());
                let limits = account.hub().health().await.ok().and_then(|health| health.limits);
                period = limits.map_or(period, |limits| BEAT.min(Duration::from_secs(limits.online_secs.max(1)) / 3));
            }
            // Agents that started together drift apart.
            let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
            tokio::time::sleep(period.mul_f64(1.0 - jitter / 5.0)).await;
        }
    }
}

/// Pauses that grow, with jitter, and never run out.
pub(crate) fn retries() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(FIRST_RETRY)
        .with_max_delay(LONGEST_RETRY)
        .with_jitter()
        .without_max_times()
}
