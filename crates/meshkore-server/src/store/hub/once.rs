//! Things that may happen only once until they expire.

use hedgerow_store::{Error as DatabaseError, Row, Sql};
use meshkore_wire::ErrorCode;
use meshkore_wire::hub::RequestSignature;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::{Agent, refused};
use crate::store::{Store, StoreError, json_at, to_json};

const REPEATABLE_SECS: u64 = 86_400;

/// A send with an `Idempotency-Key`.
#[derive(Debug)]
pub(crate) struct Repeatable {
    name: String,
    request: [u8; 32],
}

impl Repeatable {
    /// `target` is the recipient or the channel.
    pub(crate) fn new(sender: &Agent, key: &[u8], target: &str, payload: &str) -> Self {
        let request = Sha256::new().chain_update(target).chain_update(" ").chain_update(payload).finalize().into();
        Self { name: format!("send {} {}", sender.number, hex::encode(key)), request }
    }
}

impl Store {
    /// Whether this is the first use of a verified signature's nonce.
    pub(crate) async fn spend_nonce(&self, signature: &RequestSignature) -> Result<bool, StoreError> {
        let name = format!("nonce {} {}", signature.key(), signature.nonce());
        let (now, expires_at) = (self.clock.unix_secs(), signature.valid_until() + 1);
        self.write(move |sql| Ok(take(sql, &name, now, expires_at)?)).await
    }
}

fn hashed(name: &str) -> [u8; 32] {
    Sha256::digest(name).into()
}

/// Whether `name` was free.
pub(super) fn take(sql: &Sql<'_>, name: &str, now: u64, expires_at: u64) -> Result<bool, DatabaseError> {
    let taken = sql.execute(
        "INSERT INTO once (name, expires_at) VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET expires_at = $2 WHERE once.expires_at <= $3",
        &[&hashed(name), &expires_at, &now],
    )?;
    Ok(taken > 0)
}

/// Runs `send`, unless it has succeeded under the same key: then the answer is the one given that time.
pub(super) fn unless_repeated<T: Serialize + DeserializeOwned>(
    sql: &Sql<'_>,
    repeatable: Option<Repeatable>,
    now: u64,
    send: impl FnOnce() -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let Some(Repeatable { name, request }) = repeatable else { return send() };
    if take(sql, &name, now, now + REPEATABLE_SECS)? {
        let answer = send()?;
        let update = "UPDATE once SET request = $2, answer = $3 WHERE name = $1";
        sql.execute(update, &[&hashed(&name), &request, &to_json(&answer)?])?;
        return Ok(answer);
    }
    let query = "SELECT answer FROM once WHERE name = $1 AND request = $2";
    sql.first(query, &[&hashed(&name), &request], |row: &Row<'_>| json_at(row, 0))?
        .ok_or_else(|| refused(ErrorCode::Conflict, "Idempotency-Key: it was used for another message"))
}
