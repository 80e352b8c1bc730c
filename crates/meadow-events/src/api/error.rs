use crate::json::Invalid;

/// The codes of errors. A node may send others.
pub mod code {
    macro_rules! codes {
        ($($name:ident = $code:literal, $meaning:literal;)*) => {$(#[doc = $meaning] pub const $name: &str = $code;)*};
    }
    codes! {
        NOT_FOUND = "not_found", "There is no such route.";
        METHOD_NOT_ALLOWED = "method_not_allowed", "The route takes only POST.";
        TOO_LARGE = "too_large", "The body is over 8 MiB.";
        BAD_JSON = "bad_json", "The body is not JSON.";
        BAD_REQUEST = "bad_request", "A field is unknown, of the wrong type or out of range.";
        AUTH_MISSING = "auth_missing", "The body has no `auth` object.";
        AUTH_MALFORMED = "auth_malformed", "`auth` has the wrong form, or the body has no canonical form.";
        AUTH_EXPIRED = "auth_expired", "`auth.ts` is too far from the node's clock.";
        AUTH_INVALID = "auth_invalid", "The signature is not by the caller's current key.";
        INVALID_REPORT = "invalid_report", "The report does not verify.";
        RATE_LIMITED = "rate_limited", "Send it again after `retry_after_ms`.";
        UNKNOWN_PEER = "unknown_peer", "The caller is not a peer of this node, or is banned.";
        BUSY = "busy", "The peer has too many requests under way.";
        INTERNAL = "internal", "The node failed.";
    }
}

object! {
    /// Why a request failed.
    #[derive(thiserror::Error)]
    #[error("{code}: {message}")]
    pub struct ApiError {
        /// One of [`code`].
        pub code: String,
        /// The node's wording.
        pub message: String,
        /// With `rate_limited`, how long to wait.
        pub retry_after_ms: Option<u64>,
    }
}

object! {
    /// The body of every answer but a 200.
    pub struct ErrorAnswer {
        /// What went wrong.
        pub error: ApiError,
    }
}

impl ApiError {
    /// An error with no time to wait.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), retry_after_ms: None }
    }

    /// The HTTP status that goes with its code.
    pub fn status(&self) -> u16 {
        match self.code.as_str() {
            code::UNKNOWN_PEER => 403,
            code::NOT_FOUND => 404,
            code::METHOD_NOT_ALLOWED => 405,
            code::TOO_LARGE => 413,
            code::BUSY => 429,
            code::INTERNAL => 500,
            code if code.starts_with("auth_") => 401,
            _ => 400,
        }
    }
}

impl From<Invalid> for ApiError {
    fn from(invalid: Invalid) -> Self {
        Self::new(code::BAD_REQUEST, invalid.to_string())
    }
}
