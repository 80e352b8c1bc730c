//! Agents' own full cards, fetched from their endpoints.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::Method;
use hedgerow_serve::{Clock, Outbound};
use meshkore_wire::{ApiError, ErrorCode, JsonObject};
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;

use crate::Config;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 256 * 1024;
const CACHED_CARDS: usize = 128;
const CACHED_SECS: u64 = 60;
const FETCHES_AT_ONCE: usize = 64;

pub(crate) struct Cards {
    outbound: Outbound,
    clock: Clock,
    /// By URL and minute, so an entry is never found again once it is old.
    cache: Cache<(String, u64), Bytes>,
    slots: Semaphore,
}

impl Cards {
    pub(super) fn new(config: &Config) -> Self {
        let (outbound, clock) = (config.hub.outbound.clone(), config.clock.clone());
        Self { outbound, clock, cache: Cache::new(CACHED_CARDS), slots: Semaphore::new(FETCHES_AT_ONCE) }
    }

    /// `file` is under `/.well-known`.
    pub(crate) async fn fetch(&self, endpoint: &str, file: &str) -> Result<Bytes, ApiError> {
        let base = endpoint.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        let key = (format!("{base}/.well-known/{file}"), self.clock.unix_secs() / CACHED_SECS);
        let fetched = self.cache.get_or_insert_async(&key, self.download(&key.0)).await;
        fetched.map_err(|why| ApiError::new(ErrorCode::BadGateway, format!("cannot fetch the agent's card: {why}")))
    }

    async fn download(&self, url: &str) -> Result<Bytes, Box<dyn std::error::Error + Send + Sync>> {
        let _slot = self.slots.try_acquire().map_err(|_| "too many are being fetched")?;
        let answer = self.outbound.request(Method::GET, url, TIMEOUT)?.fetch(MAX_BYTES).await?;
        if !answer.status().is_success() {
            return Err(format!("it answered {}", answer.status()).into());
        }
        // Anything else would be a stranger's page on this origin.
        let card: JsonObject = str::from_utf8(answer.body())?.trim_start_matches('\u{feff}').parse()?;
        Ok(Bytes::copy_from_slice(card.as_str().as_bytes()))
    }
}
