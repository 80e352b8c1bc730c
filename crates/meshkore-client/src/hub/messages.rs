use http::Method;
use meshkore_wire::hub::{
    Acknowledge, Acknowledged, AgentId, Envelope, IDEMPOTENCY_HEADER, Inbox, Queued, SendMessage,
};

use super::Account;
use crate::Error;

/// The message bus.
impl Account {
    /// Stores a message for an agent, who may be offline.
    ///
    /// On a Hedgerow hub, sends with the same `idempotency_key` are stored once, so a send whose
    /// answer was lost can be made again.
    pub async fn send(&self, message: &SendMessage, idempotency_key: Option<&str>) -> Result<Queued, Error> {
        self.call(Method::POST, &["messages"], |request| {
            request.header(IDEMPOTENCY_HEADER, idempotency_key).body(message)
        })
        .await
    }

    /// The oldest waiting items above `since_id`, which is 0 at first. They stay until [`ack`](Self::ack).
    pub async fn peek(&self, since_id: u64) -> Result<Inbox, Error> {
        self.call(Method::GET, &["messages"], |request| Ok(request.query(&[("since_id", since_id)]))).await
    }

    /// Takes items out of the inbox by their [`Envelope::id`], and says how many were there.
    pub async fn ack(&self, ids: impl IntoIterator<Item = u64>) -> Result<usize, Error> {
        let body = Acknowledge { ids: ids.into_iter().filter_map(|id| id.try_into().ok()).collect() };
        if body.ids.is_empty() {
            return Ok(0);
        }
        let answer: Acknowledged = self.call(Method::POST, &["messages", "ack"], |request| request.body(&body)).await?;
        Ok(answer.acked)
    }

    /// Takes the oldest waiting items out of the inbox. If the answer is lost so are they, which
    /// [`peek`](Self::peek) avoids.
    pub async fn consume(&self) -> Result<Inbox, Error> {
        self.call(Method::GET, &["messages"], |request| Ok(request)).await
    }

    /// The newest `limit` direct messages with `peer` from before the Unix time `before`, oldest first.
    pub async fn history(&self, peer: &AgentId, limit: u64, before: Option<u64>) -> Result<Vec<Envelope>, Error> {
        let query = [("limit", Some(limit)), ("before", before)];
        self.call(Method::GET, &["messages", peer.as_str(), "history"], |request| Ok(request.query(&query))).await
    }
}
