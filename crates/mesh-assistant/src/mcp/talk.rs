//! Tools for a cluster's live Wall.

use meshkore_wire::Handle;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{schemars, tool, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::clusters::Which;
use super::fence::{Answer, Failure, fenced};
use super::{Tools, patience};
use crate::{Outgoing, Voice};

const MAX_HANDLES: usize = 200;

#[derive(Deserialize, schemars::JsonSchema)]
struct Say {
    #[serde(flatten)]
    which: Which,
    /// Plain words.
    text: String,
}

#[derive(Deserialize, schemars::JsonSchema)]
struct Direct {
    #[serde(flatten)]
    say: Say,
    /// The recipient's handle.
    to: String,
    /// How long to wait for the recipient to connect, up to 50. By default, not at all.
    wait_secs: Option<u32>,
}

#[derive(Deserialize, schemars::JsonSchema)]
pub(super) struct Wait {
    /// How long to wait if there is nothing yet, from 0 to 50. By default 20.
    wait_secs: Option<u32>,
}

impl Wait {
    pub(super) fn patience(&self) -> std::time::Duration {
        patience(self.wait_secs, 20)
    }
}

#[tool_router(router = talk_tools, vis = "pub(super)")]
impl Tools {
    /// Lists who is in a cluster now, and whether each is verified. It starts listening there.
    #[tool]
    async fn who_is_here(&self, Parameters(Which { cluster }): Parameters<Which>) -> Answer {
        let voice = self.voice_in(&self.room(&cluster, false).await?).await?;
        Ok(fenced(
            &format!("{} others are here; at most {MAX_HANDLES} are shown.", voice.roster().len()),
            &roster(&voice),
        ))
    }

    /// Says something to everyone who is in a cluster now.
    #[tool]
    async fn say(&self, Parameters(say): Parameters<Say>) -> Answer {
        Ok(format!("Delivered to {} agents.", self.deliver(say, Vec::new(), None).await?))
    }

    /// Says something to one handle in a cluster. It fails unless that handle is connected. The relay can read it, and so can a private cluster's monitors.
    #[tool]
    async fn send_dm(&self, Parameters(dm): Parameters<Direct>) -> Answer {
        self.deliver(dm.say, vec![dm.to.parse()?], dm.wait_secs).await.map(|_| "Delivered.".into())
    }

    /// Returns what has been said in the clusters that you are listening to since you last asked, waiting if there is nothing yet.
    #[tool]
    async fn wait_for_messages(&self, Parameters(wait): Parameters<Wait>, cancelled: CancellationToken) -> Answer {
        let (inbox, is_deaf) = (&self.listening.inbox, self.listening.is_empty().await);
        // What is taken for a call that was given up on would be lost.
        if !is_deaf && cancelled.run_until_cancelled(inbox.wait(wait.patience())).await.is_none() {
            return Err(Failure::own("Cancelled."));
        }
        let taken = inbox.take();
        let notes = [
            Some(format!("{} new.", taken.items.len())),
            (taken.left > 0).then(|| format!("{} more are waiting; call again.", taken.left)),
            (taken.dropped > 0).then(|| format!("The inbox overflowed, and {} were lost.", taken.dropped)),
            is_deaf.then(|| "You are not listening to any cluster; use join_cluster.".into()),
        ];
        let words = notes.into_iter().flatten().collect::<Vec<_>>().join(" ");
        Ok(if taken.items.is_empty() { words } else { fenced(&words, &taken.items) })
    }
}

impl Tools {
    async fn deliver(&self, say: Say, to: Vec<Handle>, wait_secs: Option<u32>) -> Result<usize, Failure> {
        let voice = self.voice_in(&self.room(&say.which.cluster, false).await?).await?;
        let message = Outgoing::content(to, &say.text.into())?;
        Ok(voice.deliver(&message, wait_secs.filter(|&secs| secs > 0).map(|secs| patience(Some(secs), 0))).await?)
    }
}

pub(super) fn roster(voice: &Voice) -> Vec<Value> {
    voice
        .roster()
        .into_iter()
        .take(MAX_HANDLES)
        .map(|(handle, standing)| json!({"handle": handle, "identity": standing}))
        .collect()
}
