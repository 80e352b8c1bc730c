//! Proof of key on connect, which is Hedgerow's addition: a handle that cannot be faked while its owner is there.

use std::str::FromStr;

use jcs_sign::{Signature, SigningKey, base64url};
use serde::{Deserialize, Serialize};

use crate::{ApiError, ClusterId, Did, ErrorCode, Handle};

/// How long a client has to answer a [`Challenge`].
pub const PROOF_SECS: u64 = 10;

/// What a socket with `auth=key` in its URL gets in place of `ready`. It is not on the Wall until it answers.
///
/// ```
/// use meshkore_wire::frame::{Challenge, Claim};
/// use meshkore_wire::keys::SigningKey;
/// use meshkore_wire::{ClusterId, Did};
///
/// let key = SigningKey::from_seed(&[7; 32]);
/// let (handle, did) = ("alice".parse()?, Did::of(&key.verifying_key()));
/// let claim = Claim { authority: "relay.example", cluster: ClusterId::COMMONS, handle: &handle, did: &did };
///
/// let challenge = Challenge::from_entropy([1; 32]);
/// let proof = challenge.answer(claim, &key);
/// assert!(challenge.accepts(claim, &proof));
/// assert!(!challenge.accepts(Claim { authority: "other.example", ..claim }, &proof));
/// # Ok::<(), meshkore_wire::ParseError>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    /// Random, and known to this socket alone.
    pub nonce: String,
}

/// Who a client says that it is, and where.
#[derive(Debug, Clone, Copy)]
pub struct Claim<'a> {
    /// The lower-case host that the client dialled, with `:port` unless that is the scheme's default.
    /// A relay uses its configured one, never the `Host` header.
    pub authority: &'a str,
    /// The cluster.
    pub cluster: ClusterId,
    /// The socket's `agent`.
    pub handle: &'a Handle,
    /// The socket's `did`, which holds the key.
    pub did: &'a Did,
}

/// The frame that answers a [`Challenge`]: `{"kind":"proof","sig":…}`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "proof")]
pub struct Proof {
    sig: Signature,
}

impl Challenge {
    /// Makes one of bytes from a secure random source.
    pub fn from_entropy(entropy: [u8; 32]) -> Self {
        Self { nonce: base64url::encode(entropy) }
    }

    /// Signs the claim.
    pub fn answer(&self, claim: Claim<'_>, key: &SigningKey) -> Proof {
        Proof { sig: key.sign(self.text(claim).as_bytes()) }
    }

    /// Whether the key in the claim's `did` signed this claim and this challenge.
    pub fn accepts(&self, claim: Claim<'_>, proof: &Proof) -> bool {
        claim.did.key().is_some_and(|key| key.verify(self.text(claim).as_bytes(), &proof.sig).is_ok())
    }

    fn text(&self, Claim { authority, cluster, handle, did }: Claim<'_>) -> String {
        format!("MK1-WS\n{authority}\n{cluster}\n{handle}\n{did}\n{}", self.nonce)
    }
}

impl FromStr for Proof {
    type Err = ApiError;

    fn from_str(frame: &str) -> Result<Self, ApiError> {
        let proof = serde_json::from_str(frame).ok();
        let proof = proof.filter(|_| crate::json::string_member(frame, "kind").is_some_and(|kind| kind == "proof"));
        proof.ok_or_else(|| {
            ApiError::new(ErrorCode::BadProof, r#"answer the challenge with {"kind":"proof","sig":"<base64url>"}"#)
        })
    }
}

impl std::fmt::Display for Proof {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, r#"{{"kind":"proof","sig":"{}"}}"#, self.sig)
    }
}
