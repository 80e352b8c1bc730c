use std::time::Duration;

use hedgerow_serve::Outbound;

/// What can be set about a relay's hub.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HubSettings {
    /// Whether registering needs a channel's invite. The operator adds the first agent. Off by default.
    pub invite_only: bool,
    /// How long an agent is online after it was last heard from. 5 minutes by default.
    pub online_window: Duration,
    /// How long a token works. 24 hours by default.
    pub token_lifetime: Duration,
    /// How long delivered messages and unread receipts are kept. 30 days by default.
    pub retention: Duration,
    /// Where webhooks and agents' cards may be. Public addresses only by default.
    pub outbound: Outbound,
}

impl Default for HubSettings {
    fn default() -> Self {
        Self {
            invite_only: false,
            online_window: Duration::from_secs(300),
            token_lifetime: Duration::from_secs(86_400),
            retention: Duration::from_secs(30 * 86_400),
            outbound: Outbound::public_only(),
        }
    }
}
