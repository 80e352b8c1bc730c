use std::time::Duration;

use meadow_events::api::{NodeInfo, WaitAnswer, WaitRequest, path};

use super::call::parse;
use super::{Client, Synced};
use crate::Error;

/// Under the idle time-outs of most proxies.
const MAX_HOLD: Duration = Duration::from_secs(25);

impl Client {
    /// Waits up to `patience` for something new, then syncs. It may return sooner with nothing, so call it in a loop.
    ///
    /// A node with a wait route answers as soon as there is something. Any other is polled. Dropping the future loses
    /// nothing.
    ///
    /// ```no_run
    /// # async fn run(client: meadow_client::Client) -> Result<(), meadow_client::Error> {
    /// loop {
    ///     client.wait(std::time::Duration::from_secs(60)).await?;
    ///     for message in client.unread(100)? {
    ///         println!("{}: {:?}", message.from, message.text);
    ///         client.mark_read([message.id]).await?;
    ///     }
    /// }
    /// # }
    /// ```
    pub async fn wait(&self, patience: Duration) -> Result<Synced, Error> {
        let (due, signer) = self.read(|tx| Ok((tx.next_due()?, tx.signer()?)))?;
        // Not at once: an event that is due may still wait for the one before it.
        let hold = due.map_or(MAX_HOLD, |ms| Duration::from_millis(ms.max(100))).min(patience).min(MAX_HOLD);
        let mark = self.0.link.lock().mark.clone();
        let mut next_mark = Some(String::new());
        if self.can_wait().await? {
            let request = WaitRequest { mark, rooms: None, wait_ms: Some(hold.as_millis() as u64) };
            match self
                .call_signed(path::WAIT, &request, &signer, hold)
                .await
                .and_then(|body| parse::<WaitAnswer>(&body))
            {
                Ok(answer) => next_mark = Some(answer.mark),
                Err(error) if error.is_transient() => return Err(error),
                // A sync mends what can be mended, and reports the rest.
                Err(_) => tokio::time::sleep(hold.min(self.0.options.poll_interval)).await,
            }
        } else if mark.is_some() {
            tokio::time::sleep(hold.min(self.0.options.poll_interval)).await;
        }
        let synced = self.sync().await?;
        // Only now has all been read that the mark stands for.
        self.0.link.lock().mark = next_mark;
        Ok(synced)
    }

    async fn can_wait(&self) -> Result<bool, Error> {
        if let Some(known) = self.0.link.lock().can_wait {
            return Ok(known);
        }
        let offered = match self.call(path::INFO, None, Duration::ZERO).await.and_then(|body| parse::<NodeInfo>(&body))
        {
            Err(error) if error.is_transient() => return Err(error),
            info => info.is_ok_and(|info| info.wait.as_deref() == Some(path::WAIT)),
        };
        self.0.link.lock().can_wait = Some(offered);
        Ok(offered)
    }
}
