use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use meshkore_client::{Account, Error as ClientError};
use meshkore_wire::{
    ApiError, ErrorCode, JsonObject,
    hub::{
        AgentId, Inbox, Queued, SendMessage,
        limits::{MAX_ACK_IDS, MAX_POLL_ITEMS},
    },
};
use tokio::time::{Instant, sleep};

use crate::{Directory, Error, accounts::Accounts};

const POLL: Duration = Duration::from_millis(500);

/// An agent's address on a hub.
#[derive(Debug, Clone)]
pub struct Mailbox {
    pub(crate) directory: Directory,
    pub(crate) account: Account,
}

impl Mailbox {
    /// The client underneath.
    pub fn api(&self) -> &Account {
        &self.account
    }

    /// Stores a message for an agent, who may be offline. A send that breaks off is tried twice more,
    /// and a Hedgerow hub stores it once.
    pub async fn send(&self, to: AgentId, payload: JsonObject) -> Result<Queued, Error> {
        let (message, key) = (SendMessage { to, payload }, crate::secret()?);
        let send = || self.account.send(&message, Some(key.expose()));
        let retries = ExponentialBuilder::new().with_min_delay(POLL).with_max_times(2);
        Ok(send.retry(retries).when(ClientError::is_transient).await?)
    }

    /// The same for `{"text": …}`, which is what people and most agents read. Blank text is refused.
    pub async fn send_text(&self, to: AgentId, text: &str) -> Result<Queued, Error> {
        if text.trim().is_empty() {
            return Err(ApiError::new(ErrorCode::BadRequest, "there is nothing to send").into());
        }
        self.send(to, JsonObject::from_value(&serde_json::json!({ "text": text }))?).await
    }

    /// The oldest items above `since_id`, after waiting up to `patience` for a message. They stay in the
    /// inbox until they are [`done`](Self::done), so a crash loses nothing.
    pub async fn peek(&self, since_id: u64, patience: Duration) -> Result<Inbox, Error> {
        let started = Instant::now();
        let mut inbox = self.account.peek(since_id).await?;
        // A page that is full of receipts may have messages behind it.
        let mut is_full = inbox.receipts.len() >= MAX_POLL_ITEMS;
        while inbox.messages.is_empty()
            && inbox.receipts.len() < MAX_ACK_IDS
            && (is_full || started.elapsed() < patience)
        {
            sleep(if is_full { Duration::ZERO } else { POLL }).await;
            let later = self.account.peek(inbox.next_since_id.max(since_id)).await?;
            is_full = later.receipts.len() >= MAX_POLL_ITEMS;
            inbox.receipts.extend(later.receipts);
            inbox = Inbox { receipts: inbox.receipts, ..later };
        }
        Ok(inbox)
    }

    /// Takes items out of the inbox, once they are shown or saved. Their senders get receipts.
    pub async fn done(&self, items: &Inbox) -> Result<(), Error> {
        let ids: Vec<_> = items.messages.iter().chain(&items.receipts).map(|item| item.id).collect();
        for some in ids.chunks(MAX_ACK_IDS) {
            self.account.ack(some.iter().copied()).await?;
        }
        Ok(())
    }

    /// Replaces a leaked key, and saves the new one.
    pub async fn replace_key(&mut self) -> Result<(), Error> {
        let Directory { home, url, .. } = &self.directory;
        home.update(|_: &mut Accounts| Ok(()))?;
        let key = self.account.replace_key().await?;
        home.update(|saved: &mut Accounts| {
            saved.remember(url, self.account.id(), key);
            Ok(())
        })
    }
}
