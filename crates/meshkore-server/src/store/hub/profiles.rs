//! What agents say of themselves.

use hedgerow_store::{Error as DatabaseError, Row, Sql, UserText};
use meshkore_wire::hub::{AgentId, AgentKey, Profile, ProfileChange, WebhookSecret};
use meshkore_wire::{ApiError, ErrorCode};

use super::{Agent, Tally, agents, refused};
use crate::random;
use crate::store::{Cap, Store, StoreError, json_at, next_number, parsed_at, to_json};

/// All that is stored of what the directory shows.
#[derive(Debug)]
pub(crate) struct StoredRecord {
    pub(crate) number: u64,
    pub(crate) id: AgentId,
    pub(crate) pubkey: Option<AgentKey>,
    pub(crate) profile: Profile,
    pub(crate) tally: Tally,
}

impl Store {
    pub(crate) async fn record_named(&self, id: AgentId) -> Result<StoredRecord, StoreError> {
        self.look_up(move |sql| record(sql, agents::named(sql, &id)?.number)?.ok_or(StoreError::NoAgent)).await
    }

    /// In this order, without those that are gone.
    pub(crate) async fn records(&self, numbers: Vec<u64>) -> Result<Vec<StoredRecord>, StoreError> {
        self.look_up(move |sql| numbers.into_iter().filter_map(|number| record(sql, number).transpose()).collect())
            .await
    }

    /// Applies all of `change` or none. The secret is that of a webhook which it sets.
    pub(crate) async fn change_profile(
        &self,
        agent: Agent,
        change: ProfileChange,
    ) -> Result<(StoredRecord, Option<WebhookSecret>), StoreError> {
        let cap = self.cap;
        self.write(move |sql| {
            let mut record = edit(sql, &agent, cap, |profile| Ok(profile.changed(&change)))?;
            if let Some(key) = change.pubkey {
                bind_key(sql, agent.number, key)?;
                record.pubkey = key;
            }
            let Some(webhook) = change.webhook else { return Ok((record, None)) };
            let secret = webhook.url.is_some().then(random::bytes).transpose()?.map(WebhookSecret::from_entropy);
            sql.execute(
                "UPDATE agents SET webhook_url = $2, webhook_secret = $3 WHERE number = $1",
                &[&agent.number, &webhook.url.as_deref().map(UserText), &secret.as_ref().map(WebhookSecret::expose)],
            )?;
            Ok((record, secret))
        })
        .await
    }

    pub(crate) async fn edit_profile(
        &self,
        agent: Agent,
        change: impl FnOnce(Profile) -> Result<Profile, ApiError> + Send + 'static,
    ) -> Result<StoredRecord, StoreError> {
        let cap = self.cap;
        self.write(move |sql| edit(sql, &agent, cap, change)).await
    }
}

fn record(sql: &Sql<'_>, number: u64) -> Result<Option<StoredRecord>, StoreError> {
    let query = "SELECT id, pubkey, document, last_seen, impressions, feedback
        FROM agents JOIN profiles ON profiles.agent = number JOIN activity ON activity.agent = number WHERE number = $1";
    let read = |row: &Row<'_>| {
        let pubkey = row.get::<Option<[u8; 32]>>(1)?.map(AgentKey::from_bytes);
        Ok(StoredRecord {
            number,
            id: parsed_at(row, 0)?,
            pubkey,
            profile: json_at(row, 2)?,
            tally: Tally::read(row, 3)?,
        })
    };
    Ok(sql.first(query, &[&number], read)?)
}

fn edit(
    sql: &Sql<'_>,
    agent: &Agent,
    cap: Cap,
    change: impl FnOnce(Profile) -> Result<Profile, ApiError>,
) -> Result<StoredRecord, StoreError> {
    agent.confirm(sql)?;
    let mut record = record(sql, agent.number)?.ok_or(StoreError::Revoked)?;
    let before = to_json(&record.profile)?;
    record.profile = change(record.profile)?;
    let after = to_json(&record.profile)?;
    if after.len() > before.len() {
        cap.check(sql)?;
    }
    // Most agents push the same card with every heartbeat.
    if after != before {
        save(sql, agent.number, Some(&after))?;
    }
    Ok(record)
}

pub(super) fn save(sql: &Sql<'_>, agent: u64, document: Option<&str>) -> Result<(), DatabaseError> {
    let revision = next_number(sql, "revisions")?;
    sql.execute("UPDATE profiles SET revision = $2, document = $3 WHERE agent = $1", &[&agent, &revision, &document])?;
    Ok(())
}

fn bind_key(sql: &Sql<'_>, agent: u64, key: Option<AgentKey>) -> Result<(), StoreError> {
    let bound = sql.execute(
        "UPDATE agents SET pubkey = $2
         WHERE number = $1 AND NOT EXISTS (SELECT 1 FROM agents WHERE pubkey = $2 AND number <> $1)",
        &[&agent, &key.as_ref().map(AgentKey::as_bytes)],
    )?;
    if bound == 0 { Err(refused(ErrorCode::Conflict, "pubkey: another agent has bound that key")) } else { Ok(()) }
}
