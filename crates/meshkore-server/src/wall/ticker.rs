//! A live cluster's slow clock.

use std::task::{Context, Poll};
use std::time::Duration;

use tokio::time::{Instant, Interval, MissedTickBehavior};

use super::WallLimits;

pub(super) const TICKS_PER_PING: u32 = 6;
/// How long an empty cluster stays live, so that a script that connects for each message costs no writes.
const EMPTY_TICKS: u32 = 2;

pub(super) struct Ticker {
    interval: Interval,
    ticks: u32,
    empty_ticks: u32,
}

impl Ticker {
    pub(super) fn new(limits: &WallLimits) -> Self {
        let period = (limits.ping_interval / TICKS_PER_PING).max(Duration::from_millis(1));
        let mut interval = tokio::time::interval_at(Instant::now() + period, period);
        interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { interval, ticks: 0, empty_ticks: 0 }
    }

    pub(super) fn poll_tick(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.interval.poll_tick(cx).map(|_| self.ticks = self.ticks.wrapping_add(1))
    }

    pub(super) fn ticks(&self) -> u32 {
        self.ticks
    }

    pub(super) fn is_time_to_ping(&self) -> bool {
        self.ticks.is_multiple_of(TICKS_PER_PING)
    }

    pub(super) fn note_use(&mut self) {
        self.empty_ticks = 0;
    }

    /// Ask once a tick.
    pub(super) fn is_deserted(&mut self, is_empty: bool) -> bool {
        self.empty_ticks = if is_empty { self.empty_ticks + 1 } else { 0 };
        self.empty_ticks >= EMPTY_TICKS
    }
}
