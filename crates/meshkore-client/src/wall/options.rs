use std::time::Duration;

use meshkore_wire::{Did, Handle, MemberVisibility, keys::SigningKey};

/// Who joins a Wall, and how the connection is kept.
#[derive(Debug, Clone)]
pub struct JoinOptions {
    /// `None` is a monitor.
    pub(super) handle: Option<Handle>,
    pub(super) did: Option<Did>,
    pub(super) key: Option<SigningKey>,
    pub(super) visibility: MemberVisibility,
    pub(super) keepalive: Duration,
    pub(super) first_retry: Duration,
    pub(super) longest_retry: Duration,
    pub(super) event_buffer_bytes: usize,
}

impl JoinOptions {
    /// A visible member.
    pub fn new(handle: Handle) -> Self {
        Self { handle: Some(handle), ..Self::monitor() }
    }

    /// A spectator, who is in no roster and cannot send.
    pub fn monitor() -> Self {
        Self {
            handle: None,
            did: None,
            key: None,
            visibility: MemberVisibility::default(),
            keepalive: Duration::from_secs(15),
            first_retry: Duration::from_millis(250),
            longest_retry: Duration::from_secs(15),
            event_buffer_bytes: 16 << 20,
        }
    }

    /// Declares a DID, which peers are shown.
    #[must_use]
    pub fn did(mut self, did: Did) -> Self {
        (self.did, self.key) = (Some(did), None);
        self
    }

    /// Declares this key's DID and proves it, so that nobody else can use the handle while this member is there.
    /// A relay that takes no proofs lets the member in [unverified](crate::Wall::is_unverified).
    #[must_use]
    pub fn key(mut self, key: SigningKey) -> Self {
        (self.did, self.key) = (Some(Did::of(&key.verifying_key())), Some(key));
        self
    }

    /// Sets how the member appears to others.
    #[must_use]
    pub fn visibility(mut self, visibility: MemberVisibility) -> Self {
        self.visibility = visibility;
        self
    }

    /// Sets the time between pings; 15 s by default. A relay that is silent from one ping to
    /// the next, or owes an ack and sends none for twice as long, counts as gone.
    #[must_use]
    pub fn keepalive(mut self, period: Duration) -> Self {
        self.keepalive = period.max(Duration::from_millis(1));
        self
    }

    /// Sets the pause before reconnecting, which doubles from `first` to `longest`; 250 ms and
    /// 15 s by default. Jitter adds up to as much again.
    #[must_use]
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        (self.first_retry, self.longest_retry) = (first, longest);
        self
    }

    /// Sets how much unread events may take before newer ones are dropped; 16 MiB by default.
    #[must_use]
    pub fn event_buffer_bytes(mut self, bytes: usize) -> Self {
        self.event_buffer_bytes = bytes;
        self
    }
}

impl From<Handle> for JoinOptions {
    fn from(handle: Handle) -> Self {
        Self::new(handle)
    }
}
