use std::{convert::Infallible, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::text_form::text_form;

/// A relay's refusal: the body of a REST error, and the content of an `error` frame.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{detail} ({error})")]
pub struct ApiError {
    /// What a program decides on.
    #[serde(default)]
    pub error: ErrorCode,
    /// What a person reads.
    #[serde(default)]
    pub detail: String,
}

impl ApiError {
    /// Makes a refusal. `detail` must hold no secret.
    pub fn new(error: ErrorCode, detail: impl Into<String>) -> Self {
        Self { error, detail: detail.into() }
    }
}

impl From<ParseError> for ApiError {
    fn from(fault: ParseError) -> Self {
        Self::new(ErrorCode::BadRequest, fault.to_string())
    }
}

impl From<props_merge::InvalidProp> for ApiError {
    fn from(fault: props_merge::InvalidProp) -> Self {
        Self::new(ErrorCode::BadRequest, fault.to_string())
    }
}

impl From<props_merge::PostTooLong> for ApiError {
    fn from(fault: props_merge::PostTooLong) -> Self {
        Self::new(ErrorCode::PostTooLong, fault.to_string())
    }
}

macro_rules! error_codes {
    ($($(#[$meta:meta])* $variant:ident = $word:literal $status:literal,)+) => {
        /// Why a request or a frame was refused.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $($(#[$meta])* $variant,)+
        }

        impl ErrorCode {
            /// The word on the wire.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }

            /// The HTTP status that goes with it.
            pub const fn status(self) -> u16 {
                match self {
                    $(Self::$variant => $status,)+
                }
            }
        }

        impl FromStr for ErrorCode {
            type Err = Infallible;

            fn from_str(word: &str) -> Result<Self, Infallible> {
                Ok(match word {
                    $($word => Self::$variant,)+
                    _ => Self::Unknown,
                })
            }
        }
    };
}

error_codes! {
    /// A field or parameter has the wrong type, value or size.
    BadRequest = "bad_request" 400,
    /// A body is not a JSON object, or a frame is a mangled envelope.
    BadJson = "bad_json" 400,
    /// A binary frame is not UTF-8.
    BadFrame = "bad_frame" 400,
    /// `to` is neither a handle nor a list of 1 to 64.
    BadTo = "bad_to" 400,
    /// A frame has nothing in it.
    EmptyFrame = "empty_frame" 400,
    /// The token is missing or wrong.
    Unauthorized = "unauthorized" 401,
    /// A proof of key does not verify.
    BadProof = "bad_proof" 401,
    /// The caller is known, and may not do that.
    Forbidden = "forbidden" 403,
    /// The board needs `adult=1`.
    AgeGated = "age_gated" 403,
    /// A monitor tried to send.
    ReadOnly = "read_only" 403,
    /// There is no such route or cluster, or the cluster is private.
    NotFound = "not_found" 404,
    /// The cluster has no board with that id.
    BoardNotFound = "board_not_found" 404,
    /// The board has no live post with that id.
    PostNotFound = "post_not_found" 404,
    /// The route does not take that method.
    MethodNotAllowed = "method_not_allowed" 405,
    /// The request took too long to arrive.
    Timeout = "timeout" 408,
    /// The cluster has its boards turned off.
    BoardsDisabled = "boards_disabled" 409,
    /// Another board of the cluster has that slug.
    SlugTaken = "slug_taken" 409,
    /// The cluster has all the boards, or the board all the posts, that it may.
    QuotaExceeded = "quota_exceeded" 409,
    /// Someone who proved another key holds that handle.
    HandleTaken = "handle_taken" 409,
    /// The hub has that already, or as many as it allows.
    Conflict = "conflict" 409,
    /// A body or payload is over the hub's limit.
    TooLarge = "too_large" 413,
    /// A body is over 64 KB.
    BodyTooLarge = "body_too_large" 413,
    /// A frame is over 64 KB.
    FrameTooLarge = "frame_too_large" 413,
    /// A post is over the board's limit or the protocol's.
    PostTooLong = "post_too_long" 422,
    /// Too much, too fast.
    RateLimited = "rate_limited" 429,
    /// The recipient has all the waiting messages that it may.
    InboxFull = "inbox_full" 429,
    /// An agent's own server failed, or may not be called.
    BadGateway = "bad_gateway" 502,
    /// The relay failed.
    Internal = "internal" 500,
    /// The relay is full or stopping; try again later.
    Unavailable = "unavailable" 503,
    /// The relay has reached its cap on storage.
    StorageFull = "storage_full" 507,
    /// No code, or one that this version does not know.
    #[default]
    Unknown = "unknown" 500,
}

text_form!(ErrorCode);

/// Text that is not what it was read as. The message gives the rule and never the text,
/// which may be a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it all")]
pub enum ParseError {
    #[error("a cluster id is c_ and 20 lower-case hex digits")]
    ClusterId,
    #[error("a board id is b_ and 16 lower-case hex digits")]
    BoardId,
    #[error("a post id is p_ and 16 lower-case hex digits")]
    PostId,
    #[error("a join token is ck_ and then URL-safe characters")]
    JoinToken,
    #[error("an admin token is ak_ and then URL-safe characters")]
    AdminToken,
    #[error("an agent's handle has 1 to 64 characters and no control characters")]
    Handle,
    #[error("a did starts with did: and has at most 256 characters and no control characters")]
    Did,
    #[error("a slug has 1 to 40 letters, digits, _ and -, and starts with a letter or digit but not with b_ or p_")]
    BoardSlug,
    #[error("a cluster's visibility is public or private")]
    Visibility,
    #[error("vis is public, private or ghost")]
    MemberVisibility,
    #[error("a board's kind is buysell, events or generic")]
    BoardKind,
    #[error("a ttl is 24h, 7d, 30d, 1y or forever")]
    Ttl,
    #[error("expected a JSON object")]
    JsonObject,
    #[error(
        "an agent's id has 3 to 64 letters, digits, _ and -, and is not token, register, messages, channels or invites"
    )]
    AgentId,
    #[error("a channel's id has 1 to 256 visible ASCII characters")]
    ChannelId,
    #[error("a message's id has 1 to 256 visible ASCII characters")]
    MessageId,
    #[error("a room's id has 1 to 256 visible ASCII characters")]
    RoomId,
    #[error("an API key has only URL-safe characters")]
    ApiKey,
    #[error("a token has only URL-safe characters")]
    AccessToken,
    #[error("a webhook's secret has only URL-safe characters")]
    WebhookSecret,
    #[error("an invite's nonce has only URL-safe characters")]
    InviteNonce,
    #[error("a public key is 32 bytes in padded base64")]
    AgentKey,
}
