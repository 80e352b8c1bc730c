//! The hub: its directory of agents, message bus, channels and Oracle. Times are whole Unix seconds.
//!
//! Every route under `/agents` also answers under `/v1/agents`. A star marks those that need
//! `Authorization: Bearer` with an [`AccessToken`], or a [`RequestSignature`].
//!
//! | Route | Request | Answer |
//! |---|---|---|
//! | `POST /agents/register`, `/agents`, `/join/open` | [`Register`] | [`Registered`] |
//! | `POST /agents/token` | [`Heartbeat`] | [`TokenIssued`] |
//! | `GET /agents/me` \* | | [`Record`] |
//! | `PATCH /agents/me` \*, `POST /agents/me/heartbeat` \* | [`ProfileChange`] | [`Record`] |
//! | `POST /agents/me/state` \* | members of the card | [`Record`] |
//! | `POST /agents/me/key` \* | [`ReplaceKey`] | [`Registered`] |
//! | `DELETE /agents/me` \* | | [`Done`] |
//! | `GET /agents/` | [`DirectoryQuery`] | a list of [`Record`] |
//! | `GET /agents/:id` | | [`Record`] |
//! | `POST /agents/messages` \* | [`SendMessage`] | [`Queued`] |
//! | `GET /agents/messages` \* | `since_id` to peek | [`Inbox`] |
//! | `POST /agents/messages/ack` \* | [`Acknowledge`] | [`Acknowledged`] |
//! | `GET /agents/messages/:peer/history` \* | `limit`, `before` | a list of [`Envelope`] |
//! | `POST /agents/channels` \* | [`CreateChannel`] | [`Channel`] |
//! | `GET /agents/channels/:id` \* | | [`Channel`] |
//! | `POST /agents/channels/:id/send` \* | [`SendToChannel`] | [`ChannelQueued`] |
//! | `DELETE /agents/channels/:id/members/:agent` \* | | [`Done`] |
//! | `POST /agents/invites` \* | [`CreateInvite`] | [`Invite`] |
//! | `POST /agents/invites/:nonce/join`, `/join/:nonce` | [`Register`], or nothing \* | [`Registered`], or [`Joined`] |
//! | `DELETE /agents/invites/:nonce` \* | | [`Done`] |
//! | `GET /agents/ws`, `/ws`, with `?token=` | [`SocketRequest`] | [`Envelope`], [`SocketNotice`] |
//! | `POST /v1/search` | [`Search`] | [`SearchResults`] |
//! | `GET /v1/reputation/:id` | | [`Reputation`] |
//! | `POST /v1/feedback` | [`Feedback`] | [`Done`] |
//! | `GET /platform/health` | | [`Health`] |
//!
//! `POST /agents/me/key`, [`IDEMPOTENCY_HEADER`] and [`Search::clusters`] are Hedgerow's additions.
//!
//! ```
//! use meshkore_wire::hub::{Register, parse_body};
//!
//! let request: Register = parse_body(br#"{"agent_id":"painter","capabilities":["images"]}"#)?;
//! assert_eq!(request.agent_id.as_str(), "painter");
//!
//! let refusal = parse_body::<Register>(br#"{"agent_id":"painter","capabilities":[""]}"#).unwrap_err();
//! assert!(refusal.detail.starts_with("capabilities"));
//! # Ok::<(), meshkore_wire::ApiError>(())
//! ```

mod body;
mod channel;
mod identity;
pub mod limits;
mod message;
mod names;
mod oracle;
mod profile;
mod signature;

pub use body::{Done, Health, HealthLimits, parse_body};
pub use channel::{Channel, ChannelQueued, CreateChannel, CreateInvite, Invite, Joined, SendToChannel};
pub use identity::{Heartbeat, Register, Registered, ReplaceKey, TokenIssued};
pub use message::{
    Acknowledge, Acknowledged, Envelope, IDEMPOTENCY_HEADER, Inbox, MessageKind, Queued, SendMessage, SocketNotice,
    SocketRequest,
};
pub use names::{AccessToken, AgentId, ApiKey, ChannelId, InviteNonce, MessageId, RoomId, WebhookSecret};
pub use oracle::{ClusterMatch, Feedback, Filters, Offer, Reputation, Search, SearchResults};
pub use profile::{DirectoryQuery, OwnerClass, Profile, ProfileChange, Record, Webhook};
pub use signature::{AgentKey, RequestSignature, SIGNATURE_HEADER, SignedParts, WEBHOOK_SIGNATURE_HEADER};
