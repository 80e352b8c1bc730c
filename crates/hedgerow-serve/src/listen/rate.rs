use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use governor::Quota;
use governor::middleware::NoOpMiddleware;
use governor::state::keyed::DashMapStateStore;

use crate::Clock;

const SECS_BETWEEN_CLEANINGS: u64 = 60;

/// An allowance: `count` at once, coming back evenly over `period`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Rate {
    count: NonZeroU32,
    period: Duration,
}

impl Rate {
    /// `None` if `count` is 0, which settings use for "no limit".
    pub fn per_minute(count: u32) -> Option<Self> {
        Some(Self { count: NonZeroU32::new(count)?, period: Duration::from_secs(60) })
    }

    /// `None` if `count` is 0, which settings use for "no limit".
    pub fn per_hour(count: u32) -> Option<Self> {
        Some(Self { count: NonZeroU32::new(count)?, period: Duration::from_secs(3600) })
    }

    /// How many are allowed in one period.
    pub fn count(self) -> u32 {
        self.count.get()
    }

    fn quota(self) -> Option<Quota> {
        Some(Quota::with_period(self.period / self.count.get())?.allow_burst(self.count))
    }
}

/// Gives each key its own [`Rate`]. Its memory follows the keys that are active.
///
/// ```
/// use hedgerow_serve::{Clock, Rate, RateLimiter};
///
/// let limiter = RateLimiter::new(Rate::per_hour(1), Clock::system());
/// assert!(limiter.check(&"ann").is_ok());
/// assert!(limiter.check(&"ann").is_err());
/// assert!(limiter.check(&"bob").is_ok());
/// ```
#[derive(Debug)]
pub struct RateLimiter<K: Clone + Eq + Hash> {
    keys: Option<governor::RateLimiter<K, DashMapStateStore<K>, Monotonic, NoOpMiddleware<Duration>>>,
    cleaned_at: AtomicU64,
}

impl<K: Clone + Eq + Hash> RateLimiter<K> {
    /// With no rate, everything is allowed.
    pub fn new(rate: Option<Rate>, clock: Clock) -> Self {
        Self {
            cleaned_at: AtomicU64::new(clock.monotonic().as_secs()),
            keys: rate
                .and_then(Rate::quota)
                .map(|quota| governor::RateLimiter::dashmap_with_clock(quota, Monotonic(clock))),
        }
    }

    /// Takes one from `key`'s allowance, or says how long until there is one.
    pub fn check(&self, key: &K) -> Result<(), Duration> {
        self.check_n(key, 1)
    }

    /// Takes `count` at once, or none. More than the whole allowance never fits.
    pub fn check_n(&self, key: &K, count: u32) -> Result<(), Duration> {
        let (Some(keys), Some(count)) = (&self.keys, NonZeroU32::new(count)) else {
            return Ok(());
        };
        let now = keys.clock().0.monotonic();
        let due = |last| (now.as_secs() >= last + SECS_BETWEEN_CLEANINGS).then_some(now.as_secs());
        if self.cleaned_at.fetch_update(Ordering::Relaxed, Ordering::Relaxed, due).is_ok() {
            keys.retain_recent();
            keys.shrink_to_fit();
        }
        keys.check_key_n(key, count).map_err(|_| Duration::MAX)?.map_err(|refusal| refusal.wait_time_from(now))
    }
}

#[derive(Debug)]
struct Monotonic(Clock);

impl governor::clock::Clock for Monotonic {
    type Instant = Duration;

    fn now(&self) -> Duration {
        self.0.monotonic()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ManualClock;

    #[test]
    fn an_allowance_comes_back_evenly() {
        let time = ManualClock::at_unix_secs(1000);
        let limiter = RateLimiter::new(Rate::per_minute(3), time.clock());
        assert_eq!((0..9).filter(|_| limiter.check(&1).is_ok()).count(), 3);
        assert_eq!(limiter.check(&1), Err(Duration::from_secs(20)));
        time.advance(Duration::from_secs(20));
        assert_eq!((0..9).filter(|_| limiter.check(&1).is_ok()).count(), 1);
    }

    #[test]
    fn idle_keys_are_forgotten() {
        let time = ManualClock::at_unix_secs(1000);
        let limiter = RateLimiter::new(Rate::per_minute(3), time.clock());
        (0..100).for_each(|key| limiter.check(&key).unwrap());
        time.advance(Duration::from_secs(120));
        limiter.check(&0).unwrap();
        assert_eq!(limiter.keys.unwrap().len(), 1);
    }
}
