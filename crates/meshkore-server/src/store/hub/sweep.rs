//! Forgetting what the hub no longer has to keep.

use std::time::Duration;

use super::agents::RESERVED_SECS;
use crate::store::{Store, StoreError, Swept};

/// Rows of each table in one commit, so that a sweep holds up no other write for long.
const BATCH: usize = 2_000;

impl Store {
    /// History and receipts go after `retention`, and sooner when storage runs short: they must not crowd out new mail.
    pub(crate) async fn sweep_hub(&self, retention: Duration) -> Result<Swept, StoreError> {
        let (now, cap) = (self.clock.unix_secs(), self.cap);
        self.write(move |sql| {
            let oldest_kept = if cap.is_near(sql)? { now + 1 } else { now.saturating_sub(retention.as_secs()) };
            let mut most = 0;
            // Numbers follow time, so only the first rows need a look.
            for (statement, before) in [
                ("DELETE FROM history WHERE sent_at < $1 AND number IN (SELECT number FROM history ORDER BY number LIMIT $2)", oldest_kept),
                (
                    "DELETE FROM inbox WHERE sent_at < $1 AND number IN (SELECT number FROM inbox WHERE kind = 2 ORDER BY number LIMIT $2)",
                    oldest_kept,
                ),
                ("DELETE FROM once WHERE name IN (SELECT name FROM once WHERE expires_at < $1 LIMIT $2)", now),
                ("DELETE FROM invites WHERE nonce_hash IN (SELECT nonce_hash FROM invites WHERE expires_at < $1 LIMIT $2)", now),
                (
                    "DELETE FROM agents WHERE number IN (SELECT number FROM agents WHERE deleted_at < $1 LIMIT $2)",
                    now.saturating_sub(RESERVED_SECS),
                ),
            ] {
                most = most.max(sql.execute(statement, &[&before, &BATCH])?);
            }
            Ok(if most < BATCH { Swept::All } else { Swept::Some })
        })
        .await
    }
}
