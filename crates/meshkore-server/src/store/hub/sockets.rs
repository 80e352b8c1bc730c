//! An agent's one socket, wherever it is, and the mail on its way there.

use hedgerow_store::{Error as DatabaseError, Sql};

use super::{Agent, Arrival, Mail};
use crate::fleet::RelayId;
use crate::random;
use crate::store::{Store, StoreError};

/// How long a socket may take to write what it has claimed.
pub(crate) const PUSH_SECS: u64 = 15;

/// Tells a socket from one that has replaced it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SocketId(u64);

impl Store {
    /// Makes this the agent's socket. The arrival wakes the one that it replaces.
    pub(crate) async fn open_socket(
        &self,
        agent: Agent,
        takes_channels: bool,
    ) -> Result<(SocketId, Arrival), StoreError> {
        let (id, relay) = (random::number()?, self.relay);
        self.write(move |sql| {
            let before = agent.confirm(sql)?;
            sql.execute(
                "UPDATE agents SET socket = $2, socket_relay = $3, socket_takes_channels = $4 WHERE number = $1",
                &[&agent.number, &id, &relay, &takes_channels],
            )?;
            Ok((SocketId(id), before.knock()))
        })
        .await
    }

    /// Also shows polls again what it could not write.
    pub(crate) async fn close_socket(&self, agent: u64, SocketId(id): SocketId) -> Result<(), StoreError> {
        self.write(move |sql| {
            if sql.execute(
                "UPDATE agents SET socket = NULL, socket_relay = NULL WHERE number = $1 AND socket = $2",
                &[&agent, &id],
            )? > 0
            {
                sql.execute(
                    "UPDATE inbox SET pushing_until = 0 WHERE recipient = $1 AND pushing_until > 0",
                    &[&agent],
                )?;
            }
            Ok(())
        })
        .await
    }

    /// The next items for a socket, or `None` if it has been replaced. Polls pass them by, until they are
    /// acknowledged or [`PUSH_SECS`] are over.
    pub(crate) async fn claim_for_socket(
        &self,
        agent: Agent,
        SocketId(id): SocketId,
    ) -> Result<Option<Vec<Mail>>, StoreError> {
        // Most looks find nothing, and need not take a turn among the writes.
        let (number, credential, until) = (agent.number, agent.credential, self.clock.unix_secs() + PUSH_SECS);
        let is_idle =
            "SELECT 1 FROM agents WHERE number = $1 AND socket = $2 AND credential = $3 AND deleted_at IS NULL
            AND NOT EXISTS (SELECT 1 FROM inbox WHERE recipient = $1 AND (kind <> 1 OR socket_takes_channels = 1))";
        if self.look_up(move |sql| Ok(sql.first(is_idle, &[&number, &id, &credential], |_| Ok(()))?)).await?.is_some() {
            return Ok(Some(Vec::new()));
        }
        self.write(move |sql| {
            agent.confirm(sql)?;
            let query = "SELECT socket_takes_channels FROM agents WHERE number = $1 AND socket = $2";
            let Some(with_channels) = sql.first(query, &[&agent.number, &id], |row| row.get::<bool>(0))? else {
                return Ok(None);
            };
            let mut mail = sql.all(
                "UPDATE inbox SET pushing_until = $3 WHERE number IN
                    (SELECT number FROM inbox WHERE recipient = $1 AND (kind <> 1 OR $2 = 1) ORDER BY number LIMIT 32)
                 RETURNING number, kind, document",
                &[&agent.number, &with_channels, &until],
                Mail::read,
            )?;
            mail.sort_by_key(|mail| mail.number);
            Ok(Some(mail))
        })
        .await
    }
}

/// `None` if the agent has no socket on a living relay. `me` is the one that asks.
pub(super) fn takes_channels(sql: &Sql<'_>, agent: &Agent, me: RelayId) -> Result<Option<bool>, DatabaseError> {
    match agent.socket_relay {
        Some(relay) if relay == me || sql.is_leased(relay as i64)? => {
            sql.first("SELECT socket_takes_channels FROM agents WHERE number = $1", &[&agent.number], |row| row.get(0))
        }
        _ => Ok(None),
    }
}
