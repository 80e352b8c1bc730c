//! The two signatures on the hub's traffic: an agent's on its requests, and the hub's on webhook calls.

use std::fmt;
use std::str::FromStr;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use jcs_sign::{Signature, SigningKey, VerifyingKey};
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::WebhookSecret;
use super::limits::SIGNATURE_TOLERANCE_SECS;
use crate::text_form::deserialize_from_str;
use crate::{ApiError, ErrorCode, ParseError};

/// The header of a [`RequestSignature`].
pub const SIGNATURE_HEADER: &str = "meshkore-sig";
/// The header of [`WebhookSecret::sign`].
pub const WEBHOOK_SIGNATURE_HEADER: &str = "x-meshkore-signature";

const MAX_NONCE_BYTES: usize = 256;

/// An Ed25519 public key as the hub writes it: 32 bytes in padded standard base64.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AgentKey([u8; 32]);

impl AgentKey {
    /// Whether the bytes are a usable key shows only when a signature is verified.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The raw key.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl From<VerifyingKey> for AgentKey {
    fn from(key: VerifyingKey) -> Self {
        Self(*key.as_bytes())
    }
}

fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
    STANDARD.decode(text).ok()?.try_into().ok()
}

impl FromStr for AgentKey {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        decode(text).map(Self).ok_or(ParseError::AgentKey)
    }
}

impl fmt::Display for AgentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&STANDARD.encode(self.0))
    }
}

impl fmt::Debug for AgentKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for AgentKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

deserialize_from_str!(AgentKey);

/// What a [`RequestSignature`] covers. It covers neither the host nor the query.
#[derive(Debug, Clone, Copy)]
pub struct SignedParts<'a> {
    /// In upper case.
    pub method: &'a str,
    /// As sent, percent-escapes included.
    pub path: &'a str,
    /// Empty if there is none.
    pub body: &'a [u8],
}

impl SignedParts<'_> {
    fn text(&self, ts: u64, nonce: &str) -> String {
        format!("MK1\n{}\n{}\n{}\n{ts}\n{nonce}", self.method, self.path, hex::encode(Sha256::digest(self.body)))
    }
}

/// The value of a `MeshKore-Sig` header: `v1 KEY TIME NONCE SIGNATURE`.
///
/// ```
/// use meshkore_wire::hub::{RequestSignature, SignedParts};
///
/// let key = jcs_sign::SigningKey::from_seed(&[7; 32]);
/// let request = SignedParts { method: "GET", path: "/agents/me", body: b"" };
/// let header = RequestSignature::sign(&key, request, 1_800_000_000, "a-random-nonce").to_string();
///
/// let received: RequestSignature = header.parse()?;
/// received.verify(request, 1_800_000_060)?;
/// assert!(received.verify(SignedParts { method: "DELETE", ..request }, 1_800_000_060).is_err());
/// # Ok::<(), meshkore_wire::ApiError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RequestSignature {
    key: AgentKey,
    ts: u64,
    nonce: String,
    signature: Signature,
}

impl RequestSignature {
    /// Signs a request at Unix time `now`. The nonce is new each time, and has no white space.
    pub fn sign(key: &SigningKey, request: SignedParts<'_>, now: u64, nonce: &str) -> Self {
        let signature = key.sign(request.text(now, nonce).as_bytes());
        Self { key: key.verifying_key().into(), ts: now, nonce: nonce.into(), signature }
    }

    /// Checks its time and that its key signed this request. The caller must also see to it
    /// that its [nonce](Self::nonce) is not accepted again up to [`valid_until`](Self::valid_until).
    pub fn verify(&self, request: SignedParts<'_>, now: u64) -> Result<(), ApiError> {
        if self.ts.abs_diff(now) > SIGNATURE_TOLERANCE_SECS {
            return Err(unauthorized(&format!("its time is over {SIGNATURE_TOLERANCE_SECS} s from this server's")));
        }
        VerifyingKey::from_bytes(&self.key.0)
            .and_then(|key| key.verify(request.text(self.ts, &self.nonce).as_bytes(), &self.signature))
            .map_err(|_| unauthorized("it does not match this request"))
    }

    /// The key that it claims to be by.
    pub fn key(&self) -> AgentKey {
        self.key
    }

    /// What makes it differ from other signatures of the same request.
    pub fn nonce(&self) -> &str {
        &self.nonce
    }

    /// The last second in which it verifies.
    pub fn valid_until(&self) -> u64 {
        self.ts.saturating_add(SIGNATURE_TOLERANCE_SECS)
    }
}

fn unauthorized(why: &str) -> ApiError {
    ApiError::new(ErrorCode::Unauthorized, format!("MeshKore-Sig: {why}"))
}

impl FromStr for RequestSignature {
    type Err = ApiError;

    fn from_str(header: &str) -> Result<Self, ApiError> {
        let parse = || {
            let ["v1", key, ts, nonce, signature] = header.split_ascii_whitespace().take(6).collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (key, ts, signature) =
                (key.parse().ok()?, ts.parse().ok()?, Signature::from_bytes(&decode(signature)?));
            (nonce.len() <= MAX_NONCE_BYTES).then(|| Self { key, ts, nonce: nonce.into(), signature })
        };
        parse().ok_or_else(|| unauthorized("it must be v1, a key, a time, a nonce and a signature"))
    }
}

impl fmt::Display for RequestSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "v1 {} {} {} {}", self.key, self.ts, self.nonce, STANDARD.encode(self.signature.as_bytes()))
    }
}

impl WebhookSecret {
    /// The signature header of a webhook call with this body: `sha256=` and an HMAC in hex.
    pub fn sign(&self, body: &[u8]) -> String {
        format!("sha256={}", self.mac(body).map(|mac| hex::encode(mac.finalize().into_bytes())).unwrap_or_default())
    }

    /// Whether `header` is the hub's signature of `body`. It takes constant time.
    pub fn verifies(&self, body: &[u8], header: &str) -> bool {
        let claimed = header.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
        self.mac(body).zip(claimed).is_some_and(|(mac, claimed)| mac.verify_slice(&claimed).is_ok())
    }

    /// Never `None`: an HMAC takes a key of any length.
    fn mac(&self, body: &[u8]) -> Option<Hmac<Sha256>> {
        Some(Hmac::<Sha256>::new_from_slice(self.expose().as_bytes()).ok()?.chain_update(body))
    }
}
