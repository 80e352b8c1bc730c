//! Identities: making, proving and ending them.

use hedgerow_store::{Error as DatabaseError, Row, Sql};
use meshkore_wire::ErrorCode;
use meshkore_wire::hub::{AgentId, AgentKey, ApiKey, ChannelId, Heartbeat, InviteNonce, Profile};

use super::{Arrival, channels, profiles, refused};
use crate::fleet::RelayId;
use crate::store::notices::{Notice, notify};
use crate::store::{Store, StoreError, TokenHash, next_number, parsed_at, to_json};
use crate::{AgentSummary, random};

/// How long the id of a deleted agent cannot be registered, so that no stranger gets mail meant for it.
pub(super) const RESERVED_SECS: u64 = 90 * 86_400;

/// The live agents that meet a condition, as [`Agent::read`] takes them.
macro_rules! agents_where {
    ($condition:literal) => {
        concat!(
            "SELECT number, id, credential, webhook_url IS NOT NULL, socket_relay, key_hash FROM agents WHERE deleted_at IS NULL AND ",
            $condition
        )
    };
}

/// An agent that existed when it was read.
#[derive(Clone, Debug)]
pub(crate) struct Agent {
    pub(crate) number: u64,
    pub(crate) id: AgentId,
    pub(crate) credential: u64,
    pub(super) has_webhook: bool,
    pub(super) socket_relay: Option<RelayId>,
}

/// What registering takes.
pub(crate) struct NewAgent {
    pub(crate) id: AgentId,
    pub(crate) key: ApiKey,
    pub(crate) profile: Profile,
    pub(crate) invite: Option<InviteNonce>,
}

impl Agent {
    fn read(row: &Row<'_>) -> Result<Self, DatabaseError> {
        Ok(Self {
            number: row.get(0)?,
            id: parsed_at(row, 1)?,
            credential: row.get(2)?,
            has_webhook: row.get(3)?,
            socket_relay: row.get(4)?,
        })
    }

    /// The agent as it is now. Refuses one that was deleted, or whose key was replaced, since it was authenticated.
    pub(super) fn confirm(&self, sql: &Sql<'_>) -> Result<Self, StoreError> {
        by_number(sql, self.number)?.filter(|now| now.credential == self.credential).ok_or(StoreError::Revoked)
    }

    /// Has its socket look at the store.
    pub(crate) fn knock(&self) -> Arrival {
        Arrival { agent: self.number, socket_relay: self.socket_relay, calls_webhook: false }
    }
}

impl Store {
    pub(crate) async fn register(&self, new: NewAgent) -> Result<(Agent, Option<ChannelId>), StoreError> {
        let (now, cap) = (self.clock.unix_secs(), self.cap);
        let (credential, document) = (random::number()?, to_json(&new.profile)?);
        self.write(move |sql| {
            let channel = new.invite.map(|nonce| channels::spend_invite(sql, &nonce, now)).transpose()?;
            cap.check(sql)?;
            let (number, folded) = (next_number(sql, "agents")?, fold(&new.id));
            let lapsed = now.saturating_sub(RESERVED_SECS);
            sql.execute("DELETE FROM agents WHERE folded_id = $1 AND deleted_at <= $2", &[&folded, &lapsed])?;
            let inserted = sql.execute(
                "INSERT INTO agents (number, id, folded_id, key_hash, credential) VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT DO NOTHING",
                &[&number, &new.id.as_str(), &folded, &TokenHash::of(new.key.expose()).0, &credential],
            )?;
            if inserted == 0 {
                return Err(refused(ErrorCode::Conflict, "agent_id: that id is taken"));
            }
            let revision = next_number(sql, "revisions")?;
            sql.execute("INSERT INTO profiles VALUES ($1, $2, $3)", &[&number, &revision, &document])?;
            sql.execute("INSERT INTO activity VALUES ($1, $2, $3, 0, 0)", &[&number, &revision, &now])?;
            if let Some(channel) = &channel {
                channels::add_member(sql, channel, number)?;
            }
            Ok((Agent { number, id: new.id, credential, has_webhook: false, socket_relay: None }, channel))
        })
        .await
    }

    pub(crate) async fn agent_named(&self, id: AgentId) -> Result<Agent, StoreError> {
        self.look_up(move |sql| named(sql, &id)).await
    }

    pub(crate) async fn agent_by_number(&self, number: u64) -> Result<Option<Agent>, StoreError> {
        self.look_up(move |sql| Ok(by_number(sql, number)?)).await
    }

    pub(crate) async fn agent_by_api_key(&self, login: &Heartbeat) -> Result<Option<Agent>, StoreError> {
        let (folded, presented) = (fold(&login.agent_id), TokenHash::of(login.api_key.expose()));
        let read = |row: &Row<'_>| Ok((Agent::read(row)?, TokenHash(row.get(5)?)));
        let found = self.look_up(move |sql| Ok(sql.first(agents_where!("folded_id = $1"), &[&folded], read)?)).await?;
        Ok(found.and_then(|(agent, hash)| (hash == presented).then_some(agent)))
    }

    pub(crate) async fn agent_by_pubkey(&self, key: AgentKey) -> Result<Option<Agent>, StoreError> {
        self.look_up(move |sql| Ok(sql.first(agents_where!("pubkey = $1"), &[key.as_bytes()], Agent::read)?)).await
    }

    /// Also takes away what a thief could have left behind: tokens, a bound key, a webhook, invites.
    pub(crate) async fn replace_api_key(&self, agent: Agent, key: &ApiKey) -> Result<Agent, StoreError> {
        let (hash, credential) = (TokenHash::of(key.expose()), random::number()?);
        self.write(move |sql| {
            let agent = agent.confirm(sql)?;
            sql.execute(
                "UPDATE agents SET key_hash = $2, credential = $3 WHERE number = $1",
                &[&agent.number, &hash.0, &credential],
            )?;
            disarm(sql, agent.number)?;
            Ok(Agent { credential, has_webhook: false, ..agent })
        })
        .await
    }

    pub(crate) async fn delete_agent(&self, agent: Agent) -> Result<Agent, StoreError> {
        let now = self.clock.unix_secs();
        self.write(move |sql| agent.confirm(sql).and_then(|agent| Ok(delete(sql, agent.number, now).map(|()| agent)?)))
            .await
    }

    /// For the operator.
    pub(crate) async fn evict_agent(&self, id: AgentId) -> Result<(), StoreError> {
        let now = self.clock.unix_secs();
        self.write(move |sql| {
            let agent = named(sql, &id)?.number;
            delete(sql, agent, now)?;
            Ok(notify(sql, &Notice::AgentRemoved(agent), now)?)
        })
        .await
    }

    pub(crate) async fn agent_summaries(&self) -> Result<Vec<AgentSummary>, StoreError> {
        let query = "SELECT id, last_seen, (SELECT count(*) FROM inbox WHERE recipient = agents.number AND kind < 2)
            FROM agents JOIN activity ON agent = number WHERE deleted_at IS NULL ORDER BY number";
        let summary = |row: &Row<'_>| {
            Ok(AgentSummary { agent_id: parsed_at(row, 0)?, last_seen: row.get(1)?, waiting: row.get(2)? })
        };
        self.read(move |sql| Ok(sql.all(query, &[], summary)?)).await
    }
}

pub(super) fn fold(id: &AgentId) -> String {
    id.as_str().to_ascii_lowercase()
}

pub(super) fn named(sql: &Sql<'_>, id: &AgentId) -> Result<Agent, StoreError> {
    sql.first(agents_where!("folded_id = $1"), &[&fold(id)], Agent::read)?.ok_or(StoreError::NoAgent)
}

pub(super) fn by_number(sql: &Sql<'_>, number: u64) -> Result<Option<Agent>, DatabaseError> {
    sql.first(agents_where!("number = $1"), &[&number], Agent::read)
}

fn disarm(sql: &Sql<'_>, agent: u64) -> Result<(), DatabaseError> {
    sql.execute(
        "UPDATE agents SET pubkey = NULL, webhook_url = NULL, webhook_secret = NULL WHERE number = $1",
        &[&agent],
    )?;
    sql.execute("DELETE FROM invites WHERE channel_id IN (SELECT id FROM channels WHERE creator = $1)", &[&agent])?;
    Ok(())
}

/// What it sent stays with the recipients until they read it. Its side of their history can no longer be asked for.
fn delete(sql: &Sql<'_>, agent: u64, now: u64) -> Result<(), DatabaseError> {
    disarm(sql, agent)?;
    sql.execute("UPDATE agents SET deleted_at = $2 WHERE number = $1", &[&agent, &now])?;
    sql.execute("DELETE FROM inbox WHERE recipient = $1", &[&agent])?;
    sql.execute("DELETE FROM history WHERE recipient = $1", &[&agent])?;
    sql.execute("DELETE FROM activity WHERE agent = $1", &[&agent])?;
    channels::leave_all(sql, agent)?;
    profiles::save(sql, agent, None)
}

/// In the order that they joined.
pub(super) fn in_channel(sql: &Sql<'_>, channel: &ChannelId) -> Result<Vec<Agent>, DatabaseError> {
    let query =
        "SELECT agent, id, credential, webhook_url IS NOT NULL, socket_relay FROM members JOIN agents ON agents.number = agent
        WHERE channel_id = $1 ORDER BY members.number";
    sql.all(query, &[&channel.as_str()], Agent::read)
}
