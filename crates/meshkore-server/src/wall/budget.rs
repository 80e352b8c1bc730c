//! The bound on the bytes that all sockets hold together.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Only a socket that is behind, or in the middle of a frame, touches this.
#[derive(Debug)]
pub(super) struct Budget {
    limit: usize,
    held: AtomicUsize,
    holders: AtomicUsize,
}

impl Budget {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, held: AtomicUsize::new(0), holders: AtomicUsize::new(0) }
    }

    /// Records that a socket now holds `now` bytes instead of `before`, and says whether it may.
    ///
    /// From half of the limit on, a socket that holds the average or more may
    /// not grow. So stalled sockets go first, and cannot fill the budget to
    /// have a reader dropped that is only a moment behind.
    pub(super) fn adjust(&self, before: usize, now: usize) -> bool {
        if before == now {
            return true;
        }
        if before == 0 {
            self.holders.fetch_add(1, Relaxed);
        } else if now == 0 {
            self.holders.fetch_sub(1, Relaxed);
        }
        if now < before {
            self.held.fetch_sub(before - now, Relaxed);
            return true;
        }
        let held = self.held.fetch_add(now - before, Relaxed) + now - before;
        held <= self.limit / 2 || (held <= self.limit && now < held / self.holders.load(Relaxed).max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_half_only_the_small_may_grow() {
        let budget = Budget::new(1000);
        assert!(budget.adjust(0, 250));
        assert!(budget.adjust(0, 250));
        assert!(budget.adjust(0, 10));
        assert!(!budget.adjust(250, 260));
        assert!(budget.adjust(260, 0));
        assert!(budget.adjust(250, 400));
    }

    #[test]
    fn nobody_passes_the_limit() {
        let budget = Budget::new(1000);
        assert_eq!([500, 400, 99, 2].map(|size| budget.adjust(0, size)), [true, true, true, false]);
    }
}
