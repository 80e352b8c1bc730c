use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

/// Where a server reads the time: the system's clock by default, or a [`ManualClock`].
#[derive(Clone, Debug, Default)]
pub struct Clock(Option<ManualClock>);

/// A clock that moves only when told to.
///
/// ```
/// use std::time::Duration;
///
/// let manual = hedgerow_serve::ManualClock::at_unix_secs(1_800_000_000);
/// let clock = manual.clock();
/// manual.advance(Duration::from_secs(60));
/// assert_eq!(clock.unix_secs(), 1_800_000_060);
/// ```
#[derive(Clone, Debug)]
pub struct ManualClock {
    unix_millis: Arc<AtomicU64>,
}

impl Clock {
    /// The system's clock.
    pub fn system() -> Self {
        Self(None)
    }

    /// Whole seconds since 1970.
    pub fn unix_secs(&self) -> u64 {
        self.since_epoch().as_secs()
    }

    /// Whole milliseconds since 1970.
    pub fn unix_millis(&self) -> u64 {
        self.since_epoch().as_millis() as u64
    }

    /// The time since some fixed moment. It never goes back, even when the system's date is set.
    pub fn monotonic(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        self.0.as_ref().map_or_else(|| START.elapsed(), ManualClock::since_epoch)
    }

    fn since_epoch(&self) -> Duration {
        self.0.as_ref().map_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(), ManualClock::since_epoch)
    }
}

impl ManualClock {
    /// A clock that stands at this many seconds since 1970.
    pub fn at_unix_secs(secs: u64) -> Self {
        Self { unix_millis: Arc::new(AtomicU64::new(secs.saturating_mul(1000))) }
    }

    /// A [`Clock`] that follows this one.
    pub fn clock(&self) -> Clock {
        Clock(Some(self.clone()))
    }

    /// Moves the time forward, in whole milliseconds.
    pub fn advance(&self, by: Duration) {
        self.unix_millis.fetch_add(by.as_millis() as u64, Ordering::Relaxed);
    }

    fn since_epoch(&self) -> Duration {
        Duration::from_millis(self.unix_millis.load(Ordering::Relaxed))
    }
}
