//! Reading inboxes, and taking things out of them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use hedgerow_store::{Error as DatabaseError, Row, Sql};
use meshkore_wire::ApiError;
use meshkore_wire::hub::limits::MAX_POLL_ITEMS;
use meshkore_wire::hub::{AgentId, Envelope, MessageId, MessageKind};

use super::sending::Letter;
use super::{Agent, Arrival, agents};
use crate::store::{Store, StoreError, parsed_at};

/// Receipts that wait in one inbox. Past that the oldest go.
const MAX_RECEIPTS: usize = 1_000;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Kind {
    Direct = 0,
    Channel = 1,
    Receipt = 2,
}

/// An item of an inbox.
#[derive(Debug)]
pub(crate) struct Mail {
    pub(crate) number: u64,
    pub(crate) kind: Kind,
    /// The [`Envelope`] as JSON.
    pub(crate) document: String,
}

impl From<Kind> for MessageKind {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Direct => Self::Message,
            Kind::Channel => Self::ChannelMessage,
            Kind::Receipt => Self::DeliveryReceipt,
        }
    }
}

impl Mail {
    /// From `number`, `kind` and `document`.
    pub(super) fn read(row: &Row<'_>) -> Result<Self, DatabaseError> {
        let kind = row.decode(1, |code: usize| [Kind::Direct, Kind::Channel, Kind::Receipt].get(code).copied())?;
        Ok(Self { number: row.get(0)?, kind, document: row.get(2)? })
    }
}

impl Store {
    pub(crate) async fn peek(&self, agent: u64, after: u64) -> Result<Vec<Mail>, StoreError> {
        let now = self.clock.unix_secs();
        self.look_up(move |sql| Ok(waiting(sql, agent, after, now)?)).await
    }

    /// Also says whose inboxes got receipts.
    pub(crate) async fn consume(&self, agent: Agent) -> Result<(Vec<Mail>, Vec<Arrival>), StoreError> {
        let (number, now) = (agent.number, self.clock.unix_secs());
        // Most polls find nothing, and need not queue behind the writes.
        let any = "SELECT 1 FROM inbox WHERE recipient = $1 LIMIT 1";
        if self.look_up(move |sql| Ok(sql.first(any, &[&number], |_| Ok(()))?)).await?.is_none() {
            return Ok(Default::default());
        }
        self.write(move |sql| {
            let mail = waiting(sql, number, 0, now)?;
            let (_, arrivals) = deliver(sql, &agent, mail.iter().map(|mail| mail.number), now)?;
            Ok((mail, arrivals))
        })
        .await
    }

    /// Says how many of `numbers` were waiting for this agent, and whose inboxes got receipts.
    pub(crate) async fn acknowledge(
        &self,
        agent: Agent,
        numbers: Vec<u64>,
    ) -> Result<(usize, Vec<Arrival>), StoreError> {
        let now = self.clock.unix_secs();
        self.write(move |sql| deliver(sql, &agent, numbers, now)).await
    }

    /// The newest direct messages of a pair from before a time, oldest first.
    pub(crate) async fn history(
        &self,
        agent: u64,
        peer: AgentId,
        before: u64,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        self.read(move |sql| {
            let peer = match agents::named(sql, &peer) {
                Err(StoreError::NoAgent) => return Ok(Vec::new()),
                found => found?.number,
            };
            let mut newest = BTreeMap::<u64, String>::new();
            for query in [
                "SELECT number, document FROM history WHERE recipient = $1 AND sender = $2 AND sent_at < $3
                 ORDER BY sent_at DESC, number DESC LIMIT $4",
                "SELECT number, document FROM inbox WHERE recipient = $1 AND sender = $2 AND sent_at < $3 AND kind = 0
                 ORDER BY number DESC LIMIT $4",
            ] {
                for (to, from) in [(agent, peer), (peer, agent)] {
                    newest
                        .extend(sql.all(query, &[&to, &from, &before, &limit], |row| Ok((row.get(0)?, row.get(1)?)))?);
                    while newest.len() > limit {
                        newest.pop_first();
                    }
                }
            }
            Ok(newest.into_values().collect())
        })
        .await
    }
}

fn waiting(sql: &Sql<'_>, agent: u64, after: u64, now: u64) -> Result<Vec<Mail>, DatabaseError> {
    let query = "SELECT number, kind, document FROM inbox
        WHERE recipient = $1 AND number > $2 AND pushing_until <= $3 ORDER BY number LIMIT $4";
    sql.all(query, &[&agent, &after, &now, &MAX_POLL_ITEMS], Mail::read)
}

/// Takes items out of an inbox. A direct message moves to the history, and makes its one receipt.
fn deliver(
    sql: &Sql<'_>,
    agent: &Agent,
    numbers: impl IntoIterator<Item = u64>,
    now: u64,
) -> Result<(usize, Vec<Arrival>), StoreError> {
    let (mut delivered, mut senders) = (0, BTreeMap::new());
    for number in numbers {
        let kept = sql.execute(
            "INSERT INTO history SELECT number, recipient, sender, sent_at, document FROM inbox
             WHERE number = $1 AND recipient = $2 AND kind = 0",
            &[&number, &agent.number],
        )?;
        let removed = sql.first(
            "DELETE FROM inbox WHERE number = $1 AND recipient = $2 RETURNING sender, message_id",
            &[&number, &agent.number],
            |row| Ok((row.get::<u64>(0)?, parsed_at::<MessageId>(row, 1)?)),
        )?;
        delivered += usize::from(removed.is_some());
        let Some((sender, id)) = removed.filter(|_| kept > 0) else { continue };
        let sender = match senders.entry(sender) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(agents::by_number(sql, sender)?),
        };
        if let Some(sender) = sender {
            let payload = Envelope::receipt_payload(&id).map_err(ApiError::from)?;
            Letter { kind: Kind::Receipt, sender: agent.clone(), channel: None, id, sent_at: now, payload }
                .put(sql, sender)?;
        }
    }
    let told = senders.into_values().flatten().map(|sender| {
        sql.execute(
            "DELETE FROM inbox WHERE recipient = $1 AND kind = 2 AND number <=
                (SELECT number FROM inbox WHERE recipient = $1 AND kind = 2 ORDER BY number DESC LIMIT 1 OFFSET $2)",
            &[&sender.number, &MAX_RECEIPTS],
        )?;
        Ok(sender.knock())
    });
    Ok((delivered, told.collect::<Result<_, DatabaseError>>()?))
}
