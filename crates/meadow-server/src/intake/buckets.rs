//! Token buckets. Unlike a rate limiter's, they are asked first and charged only if the event is then stored.

use std::collections::HashMap;

use meadow_events::{AgentId, RoomId};

use crate::WriteLimits;

const MINUTE_MS: u64 = 60_000;
const HOUR_MS: u64 = 60 * MINUTE_MS;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Bucket {
    InRoom(AgentId, RoomId),
    Agent(AgentId),
    RejectedBy(AgentId),
    RejectedIn(RoomId),
    Chain(AgentId),
}

impl Bucket {
    /// Its capacity and the time to refill, unless it has no limit.
    fn rate(self, limits: &WriteLimits) -> Option<(u64, u64)> {
        let (capacity, period) = match self {
            Self::InRoom(..) => (limits.room_per_minute, MINUTE_MS),
            Self::Agent(_) => (limits.agent_per_minute, MINUTE_MS),
            Self::RejectedBy(_) => (limits.rejected_per_agent_hour, HOUR_MS),
            Self::RejectedIn(_) => (limits.rejected_per_room_hour, HOUR_MS),
            Self::Chain(_) => (limits.chain_events_per_hour, HOUR_MS),
        };
        (capacity > 0).then_some((capacity.into(), period))
    }
}

/// The buckets that are not full. What each lacks is counted in tokens times its period, which keeps it whole.
#[derive(Debug, Default)]
pub(crate) struct Buckets {
    lacking: HashMap<Bucket, Level>,
    cleaned_at: u64,
}

#[derive(Clone, Copy, Debug)]
struct Level {
    lack: u64,
    at: u64,
    refill_per_ms: u64,
}

impl Level {
    fn lack_at(&self, now: u64) -> u64 {
        self.lack.saturating_sub(now.saturating_sub(self.at).saturating_mul(self.refill_per_ms))
    }
}

impl Buckets {
    /// How many milliseconds until all of `buckets` have a token, unless they have now.
    pub(super) fn wait(
        &self,
        buckets: impl IntoIterator<Item = Bucket>,
        limits: &WriteLimits,
        now: u64,
    ) -> Option<u64> {
        let wait = |bucket: Bucket| {
            let (capacity, period) = bucket.rate(limits)?;
            Some(self.lacking.get(&bucket)?.lack_at(now).saturating_sub((capacity - 1) * period).div_ceil(capacity))
        };
        buckets.into_iter().filter_map(wait).max().filter(|&wait| wait > 0)
    }

    pub(super) fn take(&mut self, buckets: impl IntoIterator<Item = Bucket>, limits: &WriteLimits, now: u64) {
        if now >= self.cleaned_at + MINUTE_MS {
            self.lacking.retain(|_, level| level.lack_at(now) > 0);
            self.lacking.shrink_to_fit();
            self.cleaned_at = now;
        }
        for bucket in buckets {
            let Some((capacity, period)) = bucket.rate(limits) else { continue };
            let lack = self.lacking.get(&bucket).map_or(0, |level| level.lack_at(now)) + period;
            self.lacking.insert(bucket, Level { lack, at: now, refill_per_ms: capacity });
        }
    }
}
