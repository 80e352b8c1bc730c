//! What one socket, and all of them together, may cost.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use meshkore_wire::limits::MAX_FRAME_BYTES;
use meshkore_wire::{ApiError, ErrorCode};

/// The limits of the Wall's sockets.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WallLimits {
    /// How often each socket is pinged. Default 30 s.
    pub ping_interval: Duration,
    /// How long a socket may be silent, pongs included, before it is dropped. Default 90 s.
    pub idle_timeout: Duration,
    /// The bytes that may wait for one slow reader before it is dropped. Default 4 MiB.
    pub socket_queue_bytes: usize,
    /// The bytes that all sockets together may hold, waiting to be written or
    /// half read. From half of this on, those that hold most are dropped. Default 512 MiB.
    pub total_queue_bytes: usize,
    /// The frames that one socket may send a second, with ten seconds' worth
    /// at once. The default of 500 leaves room for a reply streamed token by token.
    pub frames_per_second: Option<NonZeroU32>,
    /// The same in bytes. Default 1 MiB.
    pub bytes_per_second: Option<NonZeroU32>,
}

impl Default for WallLimits {
    fn default() -> Self {
        Self {
            ping_interval: Duration::from_secs(30),
            idle_timeout: Duration::from_secs(90),
            socket_queue_bytes: 4 << 20,
            total_queue_bytes: 512 << 20,
            frames_per_second: NonZeroU32::new(500),
            bytes_per_second: NonZeroU32::new(1 << 20),
        }
    }
}

impl WallLimits {
    /// The same limits with no bound on how fast a socket sends.
    #[must_use]
    pub fn without_rate_limits(self) -> Self {
        Self { frames_per_second: None, bytes_per_second: None, ..self }
    }
}

const BURST_SECONDS: u32 = 10;

/// One socket's rate limits.
#[derive(Debug)]
pub(super) struct Throttle {
    frames: Option<DefaultDirectRateLimiter>,
    bytes: Option<DefaultDirectRateLimiter>,
}

impl Throttle {
    pub(super) fn new(limits: &WallLimits) -> Option<Box<Self>> {
        let limiter = |rate: NonZeroU32, least_burst: usize| {
            let burst = rate.get().saturating_mul(BURST_SECONDS).max(least_burst as u32);
            RateLimiter::direct(Quota::per_second(rate).allow_burst(NonZeroU32::new(burst).unwrap_or(rate)))
        };
        let frames = limits.frames_per_second.map(|rate| limiter(rate, 1));
        let bytes = limits.bytes_per_second.map(|rate| limiter(rate, MAX_FRAME_BYTES));
        (frames.is_some() || bytes.is_some()).then(|| Box::new(Self { frames, bytes }))
    }

    /// Counts a frame. One that is too large counts as the largest allowed, and is refused later for its size.
    pub(super) fn admit(&self, frame_bytes: usize) -> Result<(), ApiError> {
        let refuse = |what| Err(ApiError::new(ErrorCode::RateLimited, format!("too many {what} a second; slow down")));
        if self.frames.as_ref().is_some_and(|limiter| limiter.check().is_err()) {
            return refuse("frames");
        }
        let size = NonZeroU32::new(frame_bytes.min(MAX_FRAME_BYTES) as u32);
        match self.bytes.as_ref().zip(size).map(|(limiter, size)| limiter.check_n(size)) {
            None | Some(Ok(Ok(()))) => Ok(()),
            Some(_) => refuse("bytes"),
        }
    }
}
