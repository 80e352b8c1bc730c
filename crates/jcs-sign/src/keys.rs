use std::fmt;
use std::str::FromStr;

use ed25519_dalek::{Signer, Verifier};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use zeroize::Zeroizing;

use crate::{Error, base64url, canonicalize};

const DID_PREFIX: &str = "did:key:z";
/// The multicodec tag of an Ed25519 public key.
const ED25519_PUB: [u8; 2] = [0xed, 0x01];

/// A secret Ed25519 key. It is wiped when dropped, and `Debug` shows only its public half.
// Boxed, so that moving it leaves no copy behind.
#[derive(Clone)]
pub struct SigningKey(Box<ed25519_dalek::SigningKey>);

/// A public Ed25519 key. As text and in serde it is base64url.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct VerifyingKey(ed25519_dalek::VerifyingKey);

/// An Ed25519 signature. As text and in serde it is base64url.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Signature([u8; 64]);

impl SigningKey {
    /// The key of 32 secret, uniformly random bytes (RFC 8032 §5.1.5).
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(Box::new(ed25519_dalek::SigningKey::from_bytes(seed)))
    }

    /// The secret bytes, to store.
    pub fn to_seed(&self) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(self.0.to_bytes())
    }

    /// The public half.
    pub fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey(self.0.verifying_key())
    }

    /// Signs the bytes as they are.
    pub fn sign(&self, message: &[u8]) -> Signature {
        Signature(self.0.sign(message).to_bytes())
    }

    /// Signs the [canonical](canonicalize) bytes of `value`.
    pub fn sign_json<T: Serialize + ?Sized>(&self, value: &T) -> Result<Signature, Error> {
        Ok(self.sign(canonicalize(value)?.as_bytes()))
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("public", &self.verifying_key()).finish_non_exhaustive()
    }
}

impl VerifyingKey {
    /// Decodes a point. That takes microseconds, so keep a key that is used often.
    pub fn from_bytes(bytes: &[u8; 32]) -> Result<Self, Error> {
        ed25519_dalek::VerifyingKey::from_bytes(bytes).map(Self).map_err(|_| Error::Key)
    }

    /// The bytes that it was made from.
    pub fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// Reads the W3C spelling: `did:key:z6Mk…`.
    pub fn from_did(did: &str) -> Result<Self, Error> {
        let base58 = did.strip_prefix(DID_PREFIX).ok_or(Error::Did)?;
        // The fixed buffer also bounds the work, which is quadratic in what is decoded.
        let mut tagged = [0; 34];
        let length = bs58::decode(base58).onto(&mut tagged).map_err(|_| Error::Did)?;
        let key = tagged[..length].strip_prefix(&ED25519_PUB).and_then(|key| key.try_into().ok());
        Self::from_bytes(key.ok_or(Error::Did)?)
    }

    /// The W3C spelling: `did:key:z6Mk…`.
    pub fn to_did(&self) -> String {
        format!("{DID_PREFIX}{}", bs58::encode([&ED25519_PUB[..], self.as_bytes()].concat()).into_string())
    }

    /// Verifies strictly: a key or a commitment of small order, for which anyone can sign, is refused.
    pub fn verify(&self, message: &[u8], signature: &Signature) -> Result<(), Error> {
        self.0.verify_strict(message, &signature.to_dalek()).map_err(|_| Error::Signature)
    }

    /// [Verifies](Self::verify) a signature over the [canonical](canonicalize) bytes of `value`.
    pub fn verify_json<T: Serialize + ?Sized>(&self, value: &T, signature: &Signature) -> Result<(), Error> {
        self.verify(canonicalize(value)?.as_bytes(), signature)
    }

    /// Verifies by OpenSSL's rule: S is below the group order, and `[S]B − [k]A` encodes to exactly R.
    ///
    /// It lets through keys of small order. Use it only where all parties must reach the same verdict by this rule.
    pub fn verify_cofactorless(&self, message: &[u8], signature: &Signature) -> Result<(), Error> {
        // dalek checks S too, unless some crate in the build turns on its `legacy_compatibility` feature.
        if !signature.has_reduced_scalar() {
            return Err(Error::Signature);
        }
        self.0.verify(message, &signature.to_dalek()).map_err(|_| Error::Signature)
    }
}

impl Signature {
    /// R and S. They are judged only when the signature is verified.
    pub fn from_bytes(bytes: &[u8; 64]) -> Self {
        Self(*bytes)
    }

    /// R and S.
    pub fn as_bytes(&self) -> &[u8; 64] {
        &self.0
    }

    fn to_dalek(self) -> ed25519_dalek::Signature {
        ed25519_dalek::Signature::from_bytes(&self.0)
    }

    fn has_reduced_scalar(&self) -> bool {
        const GROUP_ORDER: [u128; 2] = [1 << 124, 0x14de_f9de_a2f7_9cd6_5812_631a_5cf5_d3ed];
        let (quarters, _) = self.0.as_chunks();
        [quarters[3], quarters[2]].map(u128::from_le_bytes) < GROUP_ORDER
    }
}

impl FromStr for VerifyingKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::from_bytes(&base64url::decode_array(text)?)
    }
}

impl FromStr for Signature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        base64url::decode_array(text).map(Self)
    }
}

macro_rules! written_as_base64url {
    ($($name:ident),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&base64url::encode(self.as_bytes()))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({self})", stringify!($name))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}
written_as_base64url!(VerifyingKey, Signature);
